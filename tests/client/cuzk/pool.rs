//! Like cuzk's library, this declares the two calls by itself, and names nothing that would provide them.

use std::ffi::{c_int, c_uint, c_void};

extern "C" {
    pub fn cudaHostAlloc(memory: *mut *mut c_void, size: usize, flags: c_uint) -> c_int;
    pub fn cudaFreeHost(memory: *mut c_void) -> c_int;
}

pub fn allocate(size: usize) -> Result<*mut u8, c_int> {
    const PORTABLE: c_uint = 1;
    let mut memory = std::ptr::null_mut();
    match unsafe { cudaHostAlloc(&mut memory, size, PORTABLE) } {
        0 => Ok(memory.cast()),
        error => Err(error),
    }
}

/// What cuzk's bellperson does with the crate before it proves.
pub fn use_crate() {
    unsafe { supraseal_c2::free_gpu_mutex(supraseal_c2::alloc_gpu_mutex()) }
}
