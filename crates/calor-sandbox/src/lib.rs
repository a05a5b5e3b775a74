//! A local cloud that speaks OpenStack's HTTP APIs.
