"""What the Python of lab/, bench/ and checks/ shares. It needs only the standard library."""
