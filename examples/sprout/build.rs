//! Writes out the files that the guide's code blocks make up, so that the page is their only copy.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, fs, io};

/// A link to `docs/guide.md`, so that a package holds it.
const GUIDE: &str = "guide.md";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={GUIDE}");
    let guide = fs::read_to_string(GUIDE)?;
    let mut files = BTreeMap::<&str, Vec<&str>>::new();
    for block in guide.split("```").skip(1).step_by(2) {
        let (heading, code) = block.split_once('\n').expect("a block has a line of its own");
        if let Some((_, file)) = heading.split_once(' ') {
            files.entry(file).or_default().push(code);
        }
    }
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    for (file, blocks) in files {
        let path = folder.join(file);
        fs::create_dir_all(path.with_file_name(""))?;
        fs::write(path, blocks.join("\n"))?;
    }
    Ok(())
}
