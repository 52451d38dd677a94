"""Statistics on arrays. scipy is imported where it is used, since most jobs never need it."""
