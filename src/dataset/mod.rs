//! What an archive or a table holds. It asks for byte ranges, and reads nothing itself.
