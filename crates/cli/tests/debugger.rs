//! Debugging sessions over the Debug Adapter Protocol.

mod support;

use std::collections::VecDeque;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

struct Session {
    folder: TempDir,
    child: Child,
    input: BufReader<Box<dyn Read>>,
    output: Box<dyn Write>,
    events: VecDeque<Value>,
}

impl Session {
    fn start(options: &[&str], files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        let mut command = support::porcini();
        command.current_dir(&folder).args(options).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let (input, output): (Box<dyn Read>, Box<dyn Write>) = if options.contains(&"--dap=0") {
            let mut line = String::new();
            BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
            let port = line.trim().strip_prefix("Waiting for a debugger on 127.0.0.1:").unwrap();
            let stream = TcpStream::connect(("127.0.0.1", port.parse().unwrap())).unwrap();
            (Box::new(stream.try_clone().unwrap()), Box::new(stream))
        } else {
            (Box::new(child.stdout.take().unwrap()), Box::new(child.stdin.take().unwrap()))
        };
        let mut session =
            Self { folder, child, input: BufReader::new(input), output, events: VecDeque::new() };
        session.ask("initialize", json!({ "adapterID": "porcini" }));
        session
    }

    /// Launches the first file.
    fn launch(options: &[&str], files: &[(&str, &str)]) -> Self {
        let mut session = Self::start(&[options, &["--dap"]].concat(), files);
        session.ask("launch", json!({ "program": files[0].0 }));
        session.wait_for("initialized");
        session
    }

    fn receive(&mut self) -> Value {
        let mut header = String::new();
        (0..2).for_each(|_| {
            assert!(self.input.read_line(&mut header).unwrap() > 0, "{:?}", self.events)
        });
        let mut body =
            vec![0; header.trim().strip_prefix("Content-Length: ").unwrap().parse().unwrap()];
        self.input.read_exact(&mut body).unwrap();
        serde_json::from_slice(&body).unwrap()
    }

    fn try_ask(&mut self, command: &str, arguments: Value) -> Result<Value, Value> {
        let text =
            json!({ "seq": 1, "type": "request", "command": command, "arguments": arguments })
                .to_string();
        self.output
            .write_all(format!("Content-Length: {}\r\n\r\n{text}", text.len()).as_bytes())
            .unwrap();
        loop {
            match self.receive() {
                event if event["type"] == "event" => self.events.push_back(event),
                response if response["success"] == true => return Ok(response["body"].clone()),
                response => return Err(response["message"].clone()),
            }
        }
    }

    #[track_caller]
    fn ask(&mut self, command: &str, arguments: Value) -> Value {
        self.try_ask(command, arguments).unwrap()
    }

    fn wait_for(&mut self, name: &str) -> Value {
        loop {
            if let Some(position) = self.events.iter().position(|event| event["event"] == name) {
                return self.events.remove(position).unwrap()["body"].clone();
            }
            let event = self.receive();
            self.events.push_back(event);
        }
    }

    fn break_at(&mut self, file: &str, breakpoints: Value) -> Value {
        let source = json!({ "path": self.folder.path().join(file) });
        self.ask("setBreakpoints", json!({ "source": source, "breakpoints": breakpoints }))["breakpoints"].clone()
    }

    /// Lets the program go, and says why it stops and with what stack.
    fn go(&mut self, command: &str) -> String {
        self.ask(command, json!({ "threadId": 1, "frameId": 1 }));
        let reason = self.wait_for("stopped")["reason"].clone();
        let frames = self.ask("stackTrace", json!({ "threadId": 1 }))["stackFrames"].clone();
        let frames: Vec<_> = frames
            .as_array()
            .unwrap()
            .iter()
            .map(|it| format!("{}:{}", text(&it["name"]), it["line"]))
            .collect();
        format!("{} in {}", text(&reason), frames.join(", "))
    }

    fn scope(&mut self, frame: u32, index: usize) -> Value {
        self.ask("scopes", json!({ "frameId": frame }))["scopes"][index]["variablesReference"]
            .clone()
    }

    fn variables(&mut self, reference: &Value) -> String {
        let variables =
            self.ask("variables", json!({ "variablesReference": reference }))["variables"].clone();
        let show = |it: &Value| match it["variablesReference"] == 0 {
            true => format!("{}={}", text(&it["name"]), text(&it["value"])),
            false => {
                format!("{}={{{}}}", text(&it["name"]), self.variables(&it["variablesReference"]))
            }
        };
        variables.as_array().unwrap().iter().map(show).collect::<Vec<_>>().join(" ")
    }

    fn locals(&mut self, frame: u32) -> String {
        let reference = self.scope(frame, 0);
        self.variables(&reference)
    }

    fn evaluate(&mut self, frame: u32, expression: &str) -> String {
        let answer =
            self.try_ask("evaluate", json!({ "frameId": frame, "expression": expression }));
        answer.map_or_else(
            |error| format!("error: {}", text(&error)),
            |body| text(&body["result"]).into(),
        )
    }

    /// Runs the program to its end, and gives its output and its status.
    fn finish(mut self) -> (String, Value) {
        self.ask("continue", json!({ "threadId": 1 }));
        let status = self.wait_for("exited")["exitCode"].clone();
        self.wait_for("terminated");
        self.ask("disconnect", json!({}));
        assert_eq!(status, self.child.wait().unwrap().code().unwrap());
        let printed = self.events.iter().filter(|event| event["event"] == "output");
        (printed.map(|event| text(&event["body"]["output"])).collect(), status)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
fn it_stops_steps_and_evaluates_across_languages() {
    let files = [
        ("main.lua", include_str!("mixed/main.lua")),
        ("shapes.lox", include_str!("mixed/shapes.lox")),
    ];
    let mut session = Session::launch(&[], &files);
    let pending =
        session.break_at("shapes.lox", json!([{ "line": 3, "condition": "this.side == 25000" }]));
    assert_eq!(pending[0]["verified"], false);
    session.break_at("main.lua", json!([{ "line": 16, "logMessage": "{#list} of {count}" }]));
    session.ask("setFunctionBreakpoints", json!({ "breakpoints": [{ "name": "words" }] }));
    assert_eq!(session.go("configurationDone"), "function breakpoint in words:10, main chunk:21");
    assert_eq!(session.go("next"), "step in words:11, main chunk:21");
    assert_eq!(session.go("continue"), "breakpoint in area:4, total:15, main chunk:21");
    assert_eq!(session.locals(1), "this={side=25000}");
    assert_eq!(session.evaluate(2, "i + count"), "55000");
    assert_eq!(session.evaluate(3, "fib(10) .. '!'"), "\"55!\"");
    assert_eq!(
        session.evaluate(3, "fib()"),
        "error: main.lua:5: attempt to compare nil with number"
    );
    assert_eq!(session.go("next"), "step in area:5, total:15, main chunk:21");
    assert_eq!(session.go("restartFrame"), "breakpoint in area:4, total:15, main chunk:21");
    assert_eq!(session.go("stepOut"), "step in total:13, main chunk:21");
    assert_eq!(session.go("next"), "step in total:14, main chunk:21");
    assert_eq!(session.go("next"), "step in total:15, main chunk:21");
    assert_eq!(session.go("stepIn"), "step in init:2, total:15, main chunk:21");
    session.evaluate(2, "count = 0; sum = 1;");
    let locals = session.scope(1, 0);
    session.ask(
        "setVariable",
        json!({ "variablesReference": locals, "name": "side", "value": "1 + 2" }),
    );
    session.evaluate(2, "i = 0");
    let (output, status) = session.finish();
    assert!(output.starts_with("30000 of 30000\n6765\t198893\t"), "{output}");
    assert_eq!(status, 0);
}

#[test]
fn a_breakpoint_in_a_running_inlined_loop_shows_what_the_compiler_removed() {
    let program = "local function norm(point)
          return point.x + point.y
        end
        local function step(i, ...)
          local point, unused = { x = i, y = 1, 'first' }, i * 2
          return (norm(point))
        end
        local total, stop = 0, false
        coroutine.wrap(function()
          for i = 1, math.maxinteger do
            total = step(i, true)
            if i == 100000 then print('hot') end
            if stop then break end
          end
        end)()
        print(total)";
    let mut session = Session::launch(&["--stress=compile"], &[("hot.lua", program)]);
    session.ask("configurationDone", json!({}));
    assert_eq!(session.wait_for("output")["output"], "hot\n");
    assert!(session.go("pause").starts_with("pause in "));
    assert_eq!(
        session.break_at("hot.lua", json!([{ "line": 1 }, { "line": 99 }]))[1]["verified"],
        false
    );
    session.break_at("hot.lua", json!([{ "line": 2 }]));
    assert_eq!(
        session.go("continue"),
        "breakpoint in norm:2, step:6, (anonymous):11, ?:0, main chunk:15"
    );
    let i: i64 = session.evaluate(3, "i").parse().unwrap();
    let expected = format!("i={i} point={{[1]=\"first\" x={i} y=1}} unused={} ...[1]=true", 2 * i);
    assert_eq!(session.locals(2), expected);
    let point = session.ask("evaluate", json!({ "frameId": 2, "expression": "point" }))["variablesReference"].clone();
    session
        .ask("setVariable", json!({ "variablesReference": point, "name": "y", "value": "7 - i" }));
    session.evaluate(3, "stop = true");
    assert_eq!(session.finish(), ("7\n".into(), 0.into()));
}

#[test]
fn it_stops_in_code_from_strings() {
    let program = r#"local text = 'local n = ...\n\nreturn n * 2'
        local first = load(text)(1)
        local second = load('return 7')() + load(text)(2)
        require('polyglot').eval('lox', 'var a = 1;\nprint a;')
        load('local here = true', '@nowhere.lua')()
        load(string.dump(load(text), true))(3)
        print(first, second)"#;
    let mut session = Session::launch(&[], &[("main.lua", program)]);
    let source = |session: &mut Session| {
        let frames = session.ask("stackTrace", json!({ "threadId": 1 }))["stackFrames"].clone();
        let source = frames[0]["source"].clone();
        let request = json!({ "source": source, "sourceReference": source["sourceReference"] });
        (source, text(&session.ask("source", request)["content"]).to_owned())
    };
    session.break_at("main.lua", json!([{ "line": 2 }]));
    session.go("configurationDone");
    assert_eq!(session.go("stepIn"), "step in main chunk:1, main chunk:2");
    let (chunk, content) = source(&mut session);
    assert_eq!(content, "local n = ...\n\nreturn n * 2");
    let breakpoints = json!([{ "line": 2, "condition": "n > 1" }]);
    let set = session.ask("setBreakpoints", json!({ "source": chunk, "breakpoints": breakpoints }));
    assert_eq!(
        (&set["breakpoints"][0]["verified"], &set["breakpoints"][0]["line"]),
        (&json!(true), &json!(3))
    );
    // The text has been loaded again.
    assert_eq!(session.go("continue"), "breakpoint in main chunk:3, main chunk:3");
    assert_eq!((source(&mut session).0, session.evaluate(1, "n")), (chunk, "2".into()));
    assert_eq!(session.go("stepOut"), "step in main chunk:4");
    assert!(session.go("stepIn").starts_with("step in <script>:1, "));
    assert_eq!(source(&mut session).1, "var a = 1;\nprint a;");
    assert_eq!(session.go("stepOut"), "step in main chunk:5");
    session.go("stepIn");
    assert_eq!(source(&mut session).1, "local here = true");
    assert_eq!(session.go("stepOut"), "step in main chunk:6");
    assert_eq!(session.go("stepIn"), "step in main chunk:7");
    let unknown = session.try_ask("source", json!({ "sourceReference": 99 }));
    assert_eq!(unknown, Err("there is no such source".into()));
    assert_eq!(session.finish(), ("1\n2\t11\n".into(), 0.into()));
}

#[test]
fn it_hears_a_request_that_comes_during_a_condition() {
    let program = "function slow() for _ = 1, 1e5 do end end\nwhile true do\n  x = 1\nend";
    let mut session = Session::launch(&["--timeout=30s"], &[("busy.lua", program)]);
    session.break_at("busy.lua", json!([{ "line": 3, "condition": "slow()" }]));
    for command in ["configurationDone", "continue", "continue"] {
        session.ask(command, json!({}));
        std::thread::sleep(std::time::Duration::from_millis(20));
        assert!(session.go("pause").starts_with("pause in "));
    }
    session.ask("disconnect", json!({}));
}

#[test]
fn it_stops_at_errors() {
    let program =
        "local function fail(why) error(why, 0) end\npcall(fail, 'caught')\nfail('uncaught')";
    for (filter, expected) in [("all", &["caught", "uncaught"][..]), ("uncaught", &["uncaught"])] {
        let mut session = Session::launch(&[], &[("fail.lua", program)]);
        session.ask("setExceptionBreakpoints", json!({ "filters": [filter] }));
        for (command, why) in ["configurationDone", "continue"].into_iter().zip(expected) {
            assert!(session.go(command).starts_with("exception in fail:1, "));
            assert_eq!(session.ask("exceptionInfo", json!({ "threadId": 1 }))["description"], *why);
            assert_eq!(session.locals(2), format!("why=\"{why}\""));
        }
        let (output, status) = session.finish();
        assert!(output.starts_with("porcini: uncaught\n") && status == 1, "{output}");
    }
}

#[test]
fn a_client_attaches_by_port_and_leaves_the_program_running() {
    let program = "var done = false;\nwhile (!done) {}\nprint \"free\";";
    let mut session = Session::start(&["--dap=0", "wait.lox"], &[("wait.lox", program)]);
    session.ask("attach", json!({ "stopOnEntry": true }));
    assert_eq!(session.go("configurationDone"), "entry in <script>:1");
    assert_eq!(session.go("next"), "step in <script>:2");
    let globals = session.scope(1, 2);
    session.ask(
        "setVariable",
        json!({ "variablesReference": globals, "name": "done", "value": "true" }),
    );
    assert_eq!(
        session.try_ask("variables", json!({ "variablesReference": 99 })),
        Err("there are no such variables".into())
    );
    session.ask("disconnect", json!({}));
    assert_eq!(std::io::read_to_string(session.child.stdout.take().unwrap()).unwrap(), "free\n");
}

#[test]
fn a_program_that_cannot_run_is_refused_and_a_lost_client_ends_the_process() {
    let refusal =
        Session::start(&["--dap"], &[]).try_ask("launch", json!({ "program": "notes.txt" }));
    assert!(text(&refusal.unwrap_err()).starts_with("cannot tell the language of 'notes.txt'"));
    let mut session = Session::launch(&[], &[("spin.lua", "while true do end")]);
    session.ask("configurationDone", json!({}));
    session.output = Box::new(std::io::sink());
    assert_eq!(session.child.wait().unwrap().code(), Some(1));
}
