"""Stand-ins for the hardware and the guests that a cloud's services drive."""
