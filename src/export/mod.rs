//! Writes batches as safetensors files, and resumes an export that was stopped.
