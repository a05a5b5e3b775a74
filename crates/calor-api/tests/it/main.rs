#![expect(clippy::unwrap_used, reason = "a test's helpers fail as the test would")]

mod guest;
