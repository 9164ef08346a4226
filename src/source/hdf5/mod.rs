//! HDF5 files as sources: keys to arrays, and stored pictures to patches.
//!
//! libhdf5 runs under one lock for the whole process. So it only finds the stored chunks, and each
//! worker undoes gzip, LZF, shuffle and Fletcher-32 on its own. Every other layout and filter is
//! left to libhdf5.

mod chunks;
mod dataset;
mod direct;
mod element;
mod explain;
mod external;
mod ffi;
mod file;
mod filters;
mod key;
mod list;
mod lzf;
mod mapping;
mod pad;
mod pictures;
mod reader;
mod region;
mod sources;
mod split;
mod splitter;
mod values;
mod views;

pub use dataset::Info;
pub use file::File;
pub use key::Key;
pub use list::Entry;
pub use pad::{Padded, pad, pad_to};
pub use pictures::Pictures;
pub use reader::Reader;
pub use split::Split;
pub use splitter::{Request, Response, Splitter};
