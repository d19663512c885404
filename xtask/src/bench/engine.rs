//! The engines under comparison: builds Porcini, and finds and identifies its peers.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;

use super::suite::Language;

/// The options that choose the table's columns.
#[derive(clap::Args)]
pub struct Selection {
    /// Measure this executable instead of building Porcini
    #[arg(long, value_name = "PATH")]
    porcini: Option<PathBuf>,

    /// Add a Lua 5.4 or LuaJIT executable to those on PATH (may be repeated)
    #[arg(long = "peer", value_name = "PATH")]
    peers: Vec<PathBuf>,

    /// The columns, in order; ratios are against the first [default: all that are found]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    engines: Vec<Kind>,

    /// Add a column for Porcini with this option, such as --with=--coverage (may be repeated).
    /// For --dap a client attaches, with breakpoints on uncaught errors and on calls of `error`
    #[arg(long = "with", value_name = "OPTION")]
    variants: Vec<String>,
}

impl Selection {
    /// Returns at least one engine, having built Porcini if a column needs it.
    pub fn resolve(&self, language: Language) -> Result<Vec<Engine>> {
        let kinds = if self.engines.is_empty() { Kind::value_variants() } else { &self.engines };
        let mut available = match language {
            Language::Lua => self.find_peers()?,
            Language::Lox => Vec::from_iter(Engine::clox()),
        };
        for kind in self.engines.iter().filter(|kind| kind.is_peer()) {
            let found = available.iter().any(|peer| peer.kind == *kind);
            ensure!(found, "no {} is on PATH; --peer names a Lua that is elsewhere", kind.name());
        }

        if kinds.iter().any(|kind| !kind.is_peer()) {
            let path = match &self.porcini {
                Some(path) => executable(path)?,
                None => crate::build_porcini(crate::Profile::Release)?,
            };
            let variants = self.variants.iter().map(|option| (Kind::Porcini, Some(&**option)));
            let usual = [(Kind::Porcini, None), (Kind::NoJit, Some("--no-jit"))];
            available.extend(usual.into_iter().chain(variants).map(|(kind, option)| Engine {
                kind,
                label: option.map_or("Porcini".into(), |option| format!("Porcini {option}")),
                path: path.clone(),
                option: option.map(String::from),
            }));
        }

        let of_kind = |&kind: &Kind| available.iter().filter(move |engine| engine.kind == kind);
        Ok(kinds.iter().flat_map(of_kind).cloned().collect())
    }

    /// The first Lua 5.4 and the first LuaJIT on `PATH`, then the peers given by path.
    fn find_peers(&self) -> Result<Vec<Engine>> {
        let mut peers: Vec<Engine> = Vec::new();
        let on_path = ["lua5.4", "lua54", "lua", "luajit"].into_iter().flat_map(which::which_all);
        // `lua` is often an older version, which is passed over.
        for peer in on_path.flatten().flat_map(|path| Engine::identify(&path)) {
            if peers.iter().all(|known| known.kind != peer.kind) {
                peers.push(peer);
            }
        }
        for path in &self.peers {
            let mut peer = Engine::identify(path)?;
            if peers.iter().any(|known| known.path == peer.path) {
                continue;
            }
            if peers.iter().any(|known| known.label == peer.label) {
                peer.label = format!("{} ({})", peer.label, path.display());
            }
            peers.push(peer);
        }
        Ok(peers)
    }
}

/// One way to run a program.
#[derive(Clone)]
pub struct Engine {
    /// The heading of its column.
    pub label: String,
    kind: Kind,
    /// Absolute, since programs run in their own folder.
    path: PathBuf,
    option: Option<String>,
}

impl Engine {
    /// A command that lacks only the program and its arguments.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.args(&self.option);
        command
    }

    /// Whether it waits for a debugger.
    pub fn is_debugged(&self) -> bool {
        self.option.as_deref() == Some("--dap")
    }

    /// Whether this is an implementation other than Porcini.
    pub fn is_peer(&self) -> bool {
        self.kind.is_peer()
    }

    fn clox() -> Option<Self> {
        let path = executable(&which::which("clox").ok()?).ok()?;
        Some(Self { label: Kind::Clox.name().to_owned(), kind: Kind::Clox, path, option: None })
    }

    fn identify(path: &Path) -> Result<Self> {
        let path = executable(path)?;
        let output = Command::new(&path).arg("-v").stdin(Stdio::null()).output();
        let output = output.with_context(|| format!("cannot run {}", path.display()))?;
        let banner = String::from_utf8_lossy(&output.stdout);
        let words: Vec<_> = banner.split_whitespace().take(2).collect();
        let kind = match words[..] {
            ["Lua", version] if version.starts_with("5.4") => Kind::Lua,
            ["LuaJIT", _] => Kind::Luajit,
            _ => bail!("`{} -v` names neither Lua 5.4 nor LuaJIT", path.display()),
        };
        Ok(Self { label: words.join(" "), kind, path, option: None })
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    Porcini,
    NoJit,
    Lua,
    Luajit,
    Clox,
}

impl Kind {
    fn is_peer(self) -> bool {
        matches!(self, Self::Lua | Self::Luajit | Self::Clox)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Porcini => "Porcini",
            Self::NoJit => "Porcini --no-jit",
            Self::Lua => "Lua 5.4",
            Self::Luajit => "LuaJIT",
            Self::Clox => "clox",
        }
    }
}

fn executable(path: &Path) -> Result<PathBuf> {
    path.canonicalize().with_context(|| format!("cannot find {}", path.display()))
}
