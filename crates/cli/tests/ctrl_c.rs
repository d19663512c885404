//! The first Ctrl-C stops whatever a program is doing.

mod support;

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

#[test]
fn it_stops_loops_coroutines_patterns_and_reads() {
    for code in [
        "for i = 1, 1e7 do end ready() while true do end",
        "local function spin() return spin() end ready() spin()",
        "coroutine.wrap(function() ready() while true do pcall(math.abs, 1) end end)()",
        "while true do coroutine.resume(coroutine.create(function() ready() repeat until nil end)) end",
        "local text = ('a'):rep(500) ready() text:find(('a-'):rep(20) .. 'b')",
        "local text = ('a'):rep(500) ready() text:gsub(('a*'):rep(20) .. 'b', '')",
        "ready() while true do io.read() end",
    ] {
        let mut command = support::porcini();
        command.args(["lua", "-e", "function ready() print() io.flush() end", "-e", code]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let _input = child.stdin.take();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        let kill = format!("sleep 0.05; kill -INT {}", child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        let ended = child.wait_with_output().unwrap();
        let errors = String::from_utf8_lossy(&ended.stderr);
        assert_eq!(ended.status.code(), Some(1), "{code}\n{errors}");
        assert!(errors.contains("interrupted!\nstack traceback:"), "{code}\n{errors}");
    }
}
