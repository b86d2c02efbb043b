//! Stands in for the supraseal-c2 crate, so that bellperson's `cuda-supraseal` feature proves on a Millrace cluster.
//!
//! bellperson fixes the names and signatures. It calls the proving functions outside `unsafe`, though they follow raw
//! pointers: each must point to as many values as its length says.

#![allow(clippy::too_many_arguments, clippy::not_unsafe_ptr_arg_deref)]

mod columns;
mod ffi;
#[cfg(feature = "cuzk")]
mod host_memory;

use std::ffi::{c_void, CString};
use std::os::unix::ffi::OsStrExt;
use std::{fmt, mem::size_of, path::PathBuf, ptr};

pub use columns::*;

const SCALAR_BYTES: usize = 32;
const PROOF_BYTES: usize = 384;
/// `MILLRACE_INVALID`.
const INVALID: i32 = 1;

#[derive(Debug)]
pub struct Error {
    /// A `millrace_status`.
    pub code: i32,
    message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// A .params file that the cluster has loaded. The key itself is not in this process.
#[repr(C)]
pub struct SRS(*const c_void);

// SAFETY: the library's handles are thread-safe.
unsafe impl Send for SRS {}
unsafe impl Sync for SRS {}

impl SRS {
    /// Waits until the cluster has the key.
    pub fn try_new(path: PathBuf, cache: bool) -> Result<Self, Error> {
        let name = CString::new(path.as_os_str().as_bytes())
            .map_err(|_| Error { code: INVALID, message: format!("{path:?} has a NUL in it") })?;
        let mut srs = Self::default();
        unsafe { ffi::create_SRS(&mut srs, name.as_ptr(), cache) }.into_result()?;
        Ok(srs)
    }

    pub fn evict(&self) {
        unsafe { ffi::evict_SRS(self) }
    }
}

impl Default for SRS {
    fn default() -> Self {
        Self(ptr::null())
    }
}

impl Clone for SRS {
    fn clone(&self) -> Self {
        unsafe { ffi::clone_SRS(self) }
    }
}

impl Drop for SRS {
    fn drop(&mut self) {
        unsafe { ffi::drop_SRS(self) }
    }
}

/// One partition, laid out as `supraseal_assignment`.
#[repr(C)]
pub struct Assignment<Scalar> {
    pub a_aux_density: *const usize,
    pub a_aux_bit_len: usize,
    pub a_aux_popcount: usize,
    pub b_inp_density: *const usize,
    pub b_inp_bit_len: usize,
    pub b_inp_popcount: usize,
    pub b_aux_density: *const usize,
    pub b_aux_bit_len: usize,
    pub b_aux_popcount: usize,
    pub a: *const Scalar,
    pub b: *const Scalar,
    pub c: *const Scalar,
    pub abc_size: usize,
    pub inp_assignment_data: *const Scalar,
    pub inp_assignment_size: usize,
    pub aux_assignment_data: *const Scalar,
    pub aux_assignment_size: usize,
}

fn check_blinding<S>(partitions: usize, r: &[S], s: &[S]) {
    assert!(size_of::<S>() == SCALAR_BYTES, "the scalars are not BLS12-381's");
    assert!(r.len() == partitions && s.len() == partitions, "each partition needs one r and one s");
}

fn check_proofs<P>(partitions: usize, proofs: &[P]) {
    assert!(size_of::<P>() == PROOF_BYTES, "the proofs are not BLS12-381's");
    assert!(proofs.len() == partitions, "each partition needs room for one proof");
}

/// Proves the partitions as one job. Panics with the cluster's message if that fails.
pub fn generate_groth16_proofs<S, P>(partitions: &[Assignment<S>], r: &[S], s: &[S], proofs: &mut [P], srs: &SRS) {
    check_blinding(partitions.len(), r, s);
    check_proofs(partitions.len(), proofs);
    unsafe {
        ffi::generate_groth16_proofs_c(
            partitions.as_ptr().cast(),
            partitions.len(),
            r.as_ptr().cast(),
            s.as_ptr().cast(),
            proofs.as_mut_ptr().cast(),
            srs,
        )
    }
    .or_panic();
}
