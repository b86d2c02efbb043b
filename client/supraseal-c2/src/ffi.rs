//! What `<millrace/supraseal.h>` declares.

use std::ffi::{c_char, c_int, c_void, CStr};

use crate::{Error, SRS};

#[repr(C)]
pub struct Outcome {
    code: c_int,
    message: *mut c_char,
}

impl Outcome {
    pub fn into_result(self) -> Result<(), Error> {
        if self.code == 0 {
            return Ok(());
        }
        let mut message = String::from("out of memory");
        if !self.message.is_null() {
            // SAFETY: the library hands over a string from malloc.
            unsafe {
                message = CStr::from_ptr(self.message).to_string_lossy().into_owned();
                free(self.message.cast());
            }
        }
        Err(Error { code: self.code, message })
    }

    /// bellperson's proving calls have no way to take an error.
    pub fn or_panic(self) {
        if let Err(error) = self.into_result() {
            panic!("Millrace: {error}");
        }
    }
}

extern "C" {
    fn free(memory: *mut c_void);

    pub fn create_SRS(srs: &mut SRS, path: *const c_char, cache: bool) -> Outcome;
    pub fn clone_SRS(srs: &SRS) -> SRS;
    pub fn drop_SRS(srs: &mut SRS);
    pub fn evict_SRS(srs: &SRS);
    pub fn generate_groth16_proofs_c(
        assignments: *const c_void,
        count: usize,
        r: *const c_void,
        s: *const c_void,
        proofs: *mut c_void,
        srs: &SRS,
    ) -> Outcome;
}

#[cfg(feature = "cuzk")]
extern "C" {
    pub fn generate_groth16_proofs_start_c(
        assignments: *const c_void,
        count: usize,
        r: *const c_void,
        s: *const c_void,
        srs: &SRS,
        gpu_mutex: *mut c_void,
        gpu_index: c_int,
        pending: &mut *mut c_void,
    ) -> Outcome;
    pub fn finalize_groth16_proof_c(pending: *mut c_void, proofs: *mut c_void) -> Outcome;
    pub fn destroy_pending_proof(pending: *mut c_void);
    pub fn create_gpu_mutex() -> *mut c_void;
    pub fn destroy_gpu_mutex(gpu_mutex: *mut c_void);
}
