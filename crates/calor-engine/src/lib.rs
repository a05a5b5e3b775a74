//! Plans, schedules, journals and recovers stack operations.
