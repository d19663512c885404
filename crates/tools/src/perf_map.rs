//! `--perf-map`: the file in which Linux `perf` looks up the names of code that no binary holds.

use std::fs::{self, File};
use std::io::Write;
use std::ops::Range;
use std::rc::Rc;

use porcini_runtime::{Filter, Prototype, Scope, Tool};

use crate::Result;
use crate::functions::FunctionInfo;
use crate::text::printable;

pub struct PerfMap(File);

impl PerfMap {
    pub fn create() -> Result<Self> {
        let path = format!("/tmp/perf-{}.map", std::process::id());
        // What an earlier process with this id left there, or anyone else, is never written through.
        let _ = fs::remove_file(&path);
        File::create_new(&path).map(Self).map_err(|error| format!("cannot write {path}: {error}"))
    }

    pub fn attach(self: Rc<Self>, scope: &mut Scope<'_>) {
        scope.attach(Filter { builtins: true, ..Filter::default() }, self);
    }
}

impl Tool for PerfMap {
    fn code_installed(&self, prototype: &Prototype<'_>, loop_line: Option<u32>, at: Range<usize>) {
        let function = FunctionInfo::of(prototype);
        let name = match loop_line {
            Some(line) => format!("loop in {} {}", function.name, function.place(line)),
            None => function.label(),
        };
        // A full disk costs only a name in the profile, and must not stop the guest.
        let _ = (&self.0)
            .write_all(format!("{:x} {:x} {}\n", at.start, at.len(), printable(&name)).as_bytes());
    }
}
