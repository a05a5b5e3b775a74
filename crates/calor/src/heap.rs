//! Tunes the C library's allocator.

/// For a short command that allocates on several threads. Left alone, glibc grows a thread's heap
/// by a page at a time, and each of those calls holds up the other threads' page faults.
/// Memory that is never touched costs nothing.
pub(crate) fn grow_in_large_steps() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "`mallopt` has only C's interface")]
    // SAFETY: it takes two numbers, and is called before other threads allocate.
    unsafe {
        libc::mallopt(libc::M_TOP_PAD, 16 << 20);
    }
}
