//! `cudaHostAlloc` and `cudaFreeHost`, which cuzk declares by itself and gets from the CUDA runtime that the original
//! crate links.
//!
//! No device reads the prover's memory, since its vectors are packed into the cluster's segments. So ordinary memory
//! will do. But if the program has a real runtime, its other calls expect that runtime's memory, and these give way.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::{arch::global_asm, mem::transmute, ptr, sync::OnceLock};

// Stable Rust cannot make such symbols. Being weak, they yield to a static runtime. Being hidden, they are not offered
// to shared libraries.
global_asm!(
    ".pushsection .text.millrace_host_memory, \"ax\", @progbits",
    ".weak cudaHostAlloc, cudaFreeHost",
    ".hidden cudaHostAlloc, cudaFreeHost",
    ".type cudaHostAlloc, @function",
    ".type cudaFreeHost, @function",
    "cudaHostAlloc: jmp {allocate}",
    "cudaFreeHost: jmp {release}",
    ".popsection",
    allocate = sym millrace_host_allocate,
    release = sym millrace_host_release,
);

const PAGE_BYTES: usize = 4096;
// Values of `cudaError_t`.
const SUCCESS: c_int = 0;
const INVALID_VALUE: c_int = 1;
const OUT_OF_MEMORY: c_int = 2;

extern "C" {
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn posix_memalign(memory: *mut *mut c_void, alignment: usize, size: usize) -> c_int;
    fn free(memory: *mut c_void);
}

type Allocate = unsafe extern "C" fn(*mut *mut c_void, usize, c_uint) -> c_int;
type Release = unsafe extern "C" fn(*mut c_void) -> c_int;

/// The calls of a shared runtime. It is sought only once, so that memory always goes back to where it came from.
fn shared_runtime() -> Option<(Allocate, Release)> {
    static CALLS: OnceLock<Option<(Allocate, Release)>> = OnceLock::new();
    // SAFETY: a null library is RTLD_DEFAULT, and CUDA fixes the signatures.
    *CALLS.get_or_init(|| unsafe {
        let allocate = dlsym(ptr::null_mut(), c"cudaHostAlloc".as_ptr());
        let release = dlsym(ptr::null_mut(), c"cudaFreeHost".as_ptr());
        transmute::<*mut c_void, Option<Allocate>>(allocate).zip(transmute::<*mut c_void, Option<Release>>(release))
    })
}

#[no_mangle]
unsafe extern "C" fn millrace_host_allocate(memory: *mut *mut c_void, size: usize, flags: c_uint) -> c_int {
    match shared_runtime() {
        Some((allocate, _)) => allocate(memory, size, flags),
        None if memory.is_null() => INVALID_VALUE,
        None if posix_memalign(memory, PAGE_BYTES, size) != 0 => OUT_OF_MEMORY,
        None => SUCCESS,
    }
}

#[no_mangle]
unsafe extern "C" fn millrace_host_release(memory: *mut c_void) -> c_int {
    if let Some((_, release)) = shared_runtime() {
        return release(memory);
    }
    free(memory);
    SUCCESS
}
