//! The inputs that mutation starts from, all taken from Porcini's own test programs.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use walkdir::WalkDir;

use super::Target;
use crate::fuzz::process::{self, End};

/// The strings that the driver takes for one call of a parser.
pub type Input = Vec<Vec<u8>>;

/// A binary chunk's signature and version. Its length and checksum follow.
const CHUNK_START: &[u8] = b"\x1bLuaTP\x01";
const CHUNK_HEADER_BYTES: usize = CHUNK_START.len() + 12;

/// Dumps each file, and a function with every kind of upvalue and constant.
const DUMP: &str = r#"
local a, b <const>, c <const>, d <const>, e <const>, f <const> = 1, 2, 0.5, "d", true, nil
local methods = {}
function methods:inner(...) return a, b, c, d, e, f, self, ... end
for index = 0, #arg do
  local dumped = string.dump(index > 0 and assert(loadfile(arg[index])) or methods.inner, index % 3 == 1)
  io.write(string.pack("<s4", dumped):rep(index > 0 and 1 or 50))
end"#;

pub fn of(target: Target, porcini: &Path) -> Result<Vec<Input>> {
    let whole = |extension| programs(extension).map(|path| Ok(vec![fs::read(path)?])).collect();
    match target {
        Target::Lua => whole("lua"),
        Target::Lox => whole("lox"),
        Target::Patterns => {
            let found = literals(&["find", "match", "gsub"])?;
            Ok(found.windows(3).map(|it| [1, 0, 2].map(|at| it[at].clone()).into()).collect())
        }
        Target::Format | Target::Pack => {
            let found = literals(&[if target == Target::Format { "format" } else { "pack" }])?;
            Ok(found.windows(2).map(<[_]>::to_vec).collect())
        }
        Target::Signatures => {
            Ok(literals(&["nfi.", "):", "struct"])?.into_iter().map(|text| vec![text]).collect())
        }
        Target::Chunks => chunks(porcini),
        Target::Debugger => unreachable!("its messages are not files"),
    }
}

fn programs(extension: &str) -> impl Iterator<Item = PathBuf> {
    let folders = ["languages", "crates/cli/tests", "examples/nfi"].into_iter();
    folders
        .flat_map(|folder| WalkDir::new(crate::workspace_root().join(folder)).sort_by_file_name())
        .filter_map(|entry| Some(entry.ok()?.into_path()))
        .filter(move |path| path.extension() == Some(extension.as_ref()))
}

/// The strings on the lines of Lua that have one of some words, and the long strings that do.
fn literals(words: &[&str]) -> Result<Vec<Vec<u8>>> {
    let has_word = |text: &&str| words.iter().any(|word| text.contains(word));
    let mut found = Vec::new();
    for path in programs("lua") {
        let source = String::from_utf8_lossy(&fs::read(path)?).into_owned();
        let long = source.split("[[").skip(1).filter_map(|rest| Some(rest.split_once("]]")?.0));
        found.extend(long.filter(has_word).map(|text| text.as_bytes().to_vec()));
        for line in source.lines().filter(has_word) {
            let quoted = ['"', '\''].into_iter().flat_map(|it| line.split(it).skip(1).step_by(2));
            found.extend(quoted.map(|text| text.as_bytes().to_vec()));
        }
    }
    Ok(found)
}

fn chunks(porcini: &Path) -> Result<Vec<Input>> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("dump.lua"), DUMP)?;
    let mut command = process::limited(porcini, folder.path(), 10);
    let run = process::run(command.arg("dump.lua").args(programs("lua").step_by(4)))?;
    ensure!(run.end == End::Exit(0), "cannot dump the test programs: {}", run.complaint());
    let bytes: Vec<u8> = run.stdout.chars().map(|byte| byte as u8).collect();
    let (mut rest, mut found) = (&bytes[..], Vec::new());
    while let Some((length, after)) = rest.split_first_chunk() {
        let (chunk, after) = after.split_at(u32::from_le_bytes(*length) as usize);
        found.push(vec![chunk.to_vec()]);
        rest = after;
    }
    Ok(found)
}

/// Gives most damaged chunks a right length and checksum, so that their contents are read.
pub fn seal_chunk(chunk: &[u8]) -> Vec<u8> {
    match chunk.get(CHUNK_HEADER_BYTES..) {
        Some(contents) if chunk.starts_with(CHUNK_START) && !chunk.len().is_multiple_of(16) => {
            let (length, checksum) = (contents.len() as u64, crc32fast::hash(contents));
            [CHUNK_START, &length.to_le_bytes(), &checksum.to_le_bytes(), contents].concat()
        }
        _ => chunk.to_vec(),
    }
}
