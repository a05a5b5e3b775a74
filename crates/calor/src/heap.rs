//! Tunes glibc's allocator for the two commands that its defaults serve badly.

#[derive(Clone, Copy)]
pub(crate) enum AllocatorTuning {
    /// A short command that allocates on several threads. Left alone, a thread's heap grows by a
    /// page at a time, and each of those calls holds up the other threads' page faults.
    GrowInLargeSteps,
    /// A service whose work moves between threads. Left alone, each of many heaps keeps the most
    /// that it ever held, large buffers included.
    KeepLittle,
}

impl AllocatorTuning {
    /// Call it before a second thread starts.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "`mallopt` has only C's interface")]
    pub(crate) fn apply(self) {
        let processors = std::thread::available_parallelism().map_or(1, usize::from);
        let settings: &[_] = match self {
            Self::GrowInLargeSteps => &[(libc::M_TOP_PAD, 16 << 20)],
            Self::KeepLittle => &[
                (libc::M_ARENA_MAX, processors.try_into().unwrap_or(libc::c_int::MAX)),
                (libc::M_MMAP_THRESHOLD, 128 << 10),
            ],
        };
        for &(setting, value) in settings {
            // SAFETY: it takes two numbers, and no other thread is allocating.
            unsafe { libc::mallopt(setting, value) };
        }
    }

    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    pub(crate) fn apply(self) {}
}
