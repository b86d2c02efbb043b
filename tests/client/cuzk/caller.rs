use cuzk_caller::{allocate, cudaFreeHost, use_crate};

#[cfg(feature = "runtime")]
extern "C" {
    fn runtime_calls() -> std::ffi::c_int;
}

fn main() {
    use_crate();
    const SIZE: usize = 3 << 20;
    let buffers = [allocate(SIZE).unwrap(), allocate(SIZE).unwrap()];
    for (value, buffer) in (1..).zip(buffers) {
        assert_eq!(buffer as usize % 4096, 0);
        unsafe { buffer.write_bytes(value, SIZE) };
    }
    for (value, buffer) in (1..).zip(buffers) {
        assert!(unsafe { std::slice::from_raw_parts(buffer, SIZE) }.iter().all(|byte| *byte == value));
        assert_eq!(unsafe { cudaFreeHost(buffer.cast()) }, 0);
    }
    assert_eq!(allocate(usize::MAX / 2), Err(2));

    #[cfg(feature = "runtime")]
    assert_eq!(unsafe { runtime_calls() }, 5, "the runtime must get every call");
}
