//! The `patchfeed` command. It uses only the crate's public API.

mod output;
mod system;
mod terminal;

fn main() {
    system::prepare();
}
