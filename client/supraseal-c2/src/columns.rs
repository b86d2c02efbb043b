//! The calls that take each vector's pointers in a slice of their own: bellperson 0.26's, and cuzk's.

use std::mem::size_of;

use crate::*;

/// Defines a function whose first fifteen parameters describe the partitions, and gives its body their assignments.
macro_rules! over_columns {
    ($(#[$attribute:meta])* fn $name:ident<$scalar:ident $(, $other:ident)*>(
        $partitions:ident; $($(#[$condition:meta])* $parameter:ident: $type:ty),*
    ) $(-> $result:ty)? $body:block) => {
        $(#[$attribute])*
        pub fn $name<$scalar, Word $(, $other)*>(
            a: &[*const $scalar], b: &[*const $scalar], c: &[*const $scalar], rows: usize,
            inputs: &[*const $scalar], aux: &[*const $scalar], input_count: usize, aux_count: usize,
            a_aux: &[Word], b_input: &[Word], b_aux: &[Word],
            a_aux_ones: usize, b_input_ones: usize, b_aux_ones: usize,
            count: usize, $($(#[$condition])* $parameter: $type),*
        ) $(-> $result)? {
            let columns = [a, b, c, inputs, aux];
            assert!(columns.iter().all(|column| column.len() == count), "each partition needs all five vectors");
            let $partitions: Vec<_> = (0..count)
                .map(|index| Assignment {
                    a_aux_density: bitmap(a_aux, aux_count),
                    a_aux_bit_len: aux_count,
                    a_aux_popcount: a_aux_ones,
                    b_inp_density: bitmap(b_input, input_count),
                    b_inp_bit_len: input_count,
                    b_inp_popcount: b_input_ones,
                    b_aux_density: bitmap(b_aux, aux_count),
                    b_aux_bit_len: aux_count,
                    b_aux_popcount: b_aux_ones,
                    a: a[index],
                    b: b[index],
                    c: c[index],
                    abc_size: rows,
                    inp_assignment_data: inputs[index],
                    inp_assignment_size: input_count,
                    aux_assignment_data: aux[index],
                    aux_assignment_size: aux_count,
                })
                .collect();
            $body
        }
    };
}

fn bitmap<Word>(words: &[Word], bits: usize) -> *const usize {
    assert!(size_of::<Word>() == 8, "a density's words must have 64 bits");
    assert!(words.len() >= bits.div_ceil(64), "a density is shorter than its vector");
    words.as_ptr().cast()
}

over_columns! {
    /// Like [`generate_groth16_proofs`]. The cluster chooses the device, so cuzk's mutex and index are not used.
    fn generate_groth16_proof<S, P>(
        partitions; r: &[S], s: &[S], proofs: &mut [P], srs: &SRS,
        #[cfg(feature = "cuzk")] _gpu_mutex: *mut c_void,
        #[cfg(feature = "cuzk")] _gpu_index: i32
    ) {
        generate_groth16_proofs(&partitions, r, s, proofs, srs)
    }
}

#[cfg(feature = "cuzk")]
pub use split::*;

#[cfg(feature = "cuzk")]
mod split {
    use super::*;

    struct Pending {
        handle: *mut c_void,
        partitions: usize,
    }

    over_columns! {
        /// Returns once the cluster has the partitions, which may then be freed. Pass the result to
        /// [`finish_groth16_proof`] or [`drop_pending_proof`].
        fn start_groth16_proof<S>(
            partitions; r: &[S], s: &[S], srs: &SRS, gpu_mutex: *mut c_void, gpu_index: i32
        ) -> *mut c_void {
            check_blinding(partitions.len(), r, s);
            let mut handle = ptr::null_mut();
            unsafe {
                ffi::generate_groth16_proofs_start_c(
                    partitions.as_ptr().cast(), partitions.len(), r.as_ptr().cast(), s.as_ptr().cast(), srs,
                    gpu_mutex, gpu_index, &mut handle,
                )
            }
            .or_panic();
            Box::into_raw(Box::new(Pending { handle, partitions: partitions.len() })).cast()
        }
    }

    /// Waits for the proofs, and uses `pending` up. If it panics instead, `pending` must still be dropped, as cuzk's
    /// own handle does while it unwinds.
    pub fn finish_groth16_proof<P>(pending: *mut c_void, proofs: &mut [P]) {
        let state = unsafe { &mut *pending.cast::<Pending>() };
        check_proofs(state.partitions, proofs);
        let handle = std::mem::replace(&mut state.handle, ptr::null_mut());
        unsafe { ffi::finalize_groth16_proof_c(handle, proofs.as_mut_ptr().cast()) }.or_panic();
        unsafe { drop_pending_proof(pending) }
    }

    /// Cancels the job.
    ///
    /// # Safety
    /// `pending` comes from [`start_groth16_proof`], and has not been used up.
    pub unsafe fn drop_pending_proof(pending: *mut c_void) {
        ffi::destroy_pending_proof(Box::from_raw(pending.cast::<Pending>()).handle)
    }

    pub fn alloc_gpu_mutex() -> *mut c_void {
        unsafe { ffi::create_gpu_mutex() }
    }

    /// # Safety
    /// `gpu_mutex` comes from [`alloc_gpu_mutex`], and has not been freed.
    pub unsafe fn free_gpu_mutex(gpu_mutex: *mut c_void) {
        ffi::destroy_gpu_mutex(gpu_mutex)
    }
}
