//! Resolves names to locals while the parser runs, and enforces the limits on them.
//!
//! The locals in scope form one stack across all open functions. Each name points at its
//! innermost binding and each binding at the one it hides, so a lookup takes constant time.

use super::ast::{Expr, FunctionId, Local, LocalId, StrId};

const MAX_LOCALS: usize = 200;
pub(super) const MAX_UPVALUES: usize = 255;

/// A function needs more of something than Lua allows. Holds the message.
pub(super) struct LimitExceeded(pub(super) String);

#[derive(Default)]
pub(super) struct Scopes {
    pub(super) locals: Vec<Local>,
    bindings: Vec<Binding>,
    /// For each name's id, the position of its innermost binding.
    innermost: Vec<Option<u32>>,
    /// The open functions, outermost first. A position here is a function's depth.
    functions: Vec<OpenFunction>,
}

struct Binding {
    local: LocalId,
    hides: Option<u32>,
    /// The depth of the innermost open function that declares or uses the local.
    reaches: usize,
}

struct OpenFunction {
    id: FunctionId,
    first_line: u32,
    /// How many locals count towards the limit, including those not yet in scope.
    slots: usize,
    /// The positions of the outer bindings that it uses.
    outer: Vec<usize>,
    /// How many of those are not constants.
    upvalues: usize,
}

impl OpenFunction {
    #[cold]
    fn too_many(&self, what: &str, limit: usize) -> LimitExceeded {
        let place = match self.first_line {
            0 => "main function".to_owned(),
            line => format!("function at line {line}"),
        };
        LimitExceeded(format!("too many {what} (limit is {limit}) in {place}"))
    }
}

/// The state to go back to when a scope ends.
#[derive(Clone, Copy)]
pub(super) struct ScopeStart {
    bindings: usize,
    slots: usize,
}

impl Scopes {
    pub(super) fn open_function(&mut self, id: FunctionId, first_line: u32) {
        self.functions.push(OpenFunction {
            id,
            first_line,
            slots: 0,
            outer: Vec::new(),
            upvalues: 0,
        });
    }

    /// Ends the innermost function, and gives the outer locals that it has used.
    pub(super) fn close_function(&mut self) -> impl Iterator<Item = LocalId> {
        let function = self.functions.pop().expect("a function is open");
        function.outer.iter().for_each(|&position| self.bindings[position].reaches -= 1);
        function.outer.into_iter().map(|position| self.bindings[position].local)
    }

    /// The innermost open function.
    pub(super) fn function(&self) -> FunctionId {
        self.functions[self.depth()].id
    }

    fn depth(&self) -> usize {
        self.functions.len() - 1
    }

    pub(super) fn open_scope(&self) -> ScopeStart {
        ScopeStart { bindings: self.bindings.len(), slots: self.functions[self.depth()].slots }
    }

    pub(super) fn close_scope(&mut self, start: ScopeStart) {
        for binding in self.bindings.drain(start.bindings..).rev() {
            self.innermost[self.locals[binding.local.index()].name.index()] = binding.hides;
        }
        let depth = self.depth();
        self.functions[depth].slots = start.slots;
    }

    /// Counts `count` more locals, named or hidden, towards the function's limit.
    pub(super) fn reserve(&mut self, count: usize) -> Result<(), LimitExceeded> {
        let depth = self.depth();
        let function = &mut self.functions[depth];
        function.slots += count;
        if function.slots > MAX_LOCALS {
            return Err(function.too_many("local variables", MAX_LOCALS));
        }
        Ok(())
    }

    /// Creates a local that is not yet in scope.
    pub(super) fn declare(&mut self, name: StrId) -> LocalId {
        self.locals.push(Local {
            name,
            attribute: None,
            function: Some(self.function()),
            constant: None,
            reassigned: false,
            captured: false,
            assigned_fields: Vec::new(),
        });
        LocalId::new(self.locals.len() - 1)
    }

    /// Brings into scope a variable or a constant from outside the chunk.
    pub(super) fn bind_outer(&mut self, name: StrId, constant: Option<Expr>) {
        let id = self.declare(name);
        let local = &mut self.locals[id.index()];
        (local.function, local.constant, local.captured) = (None, constant, true);
        self.bind(id);
    }

    /// Brings `local` into scope.
    pub(super) fn bind(&mut self, local: LocalId) {
        let name = self.locals[local.index()].name.index();
        if name >= self.innermost.len() {
            self.innermost.resize(name + 1, None);
        }
        let hides = self.innermost[name].replace(self.bindings.len() as u32);
        self.bindings.push(Binding { local, hides, reaches: self.depth() });
    }

    fn position(&self, name: StrId) -> Option<usize> {
        self.innermost.get(name.index())?.map(|position| position as usize)
    }

    /// Finds the local that `name` means here, and records any capture.
    pub(super) fn resolve(&mut self, name: StrId) -> Result<Option<LocalId>, LimitExceeded> {
        let Some(position) = self.position(name) else { return Ok(None) };
        let depth = self.depth();
        let binding = &mut self.bindings[position];
        let local = &mut self.locals[binding.local.index()];
        while binding.reaches < depth {
            local.captured = true;
            binding.reaches += 1;
            let function = &mut self.functions[binding.reaches];
            function.outer.push(position);
            function.upvalues += usize::from(local.constant.is_none());
            if function.upvalues > MAX_UPVALUES {
                return Err(function.too_many("upvalues", MAX_UPVALUES));
            }
        }
        Ok(Some(binding.local))
    }

    /// The oldest local in scope that was declared no earlier than `first`.
    pub(super) fn first_bound_since(&self, first: LocalId) -> Option<&Local> {
        let older = self.bindings.partition_point(|binding| binding.local < first);
        self.bindings.get(older).map(|binding| &self.locals[binding.local.index()])
    }

    pub(super) fn note_assigned_field(&mut self, local: LocalId, name: StrId) {
        let function = self.function();
        let local = &mut self.locals[local.index()];
        let fields = &mut local.assigned_fields;
        if local.function == Some(function)
            && fields.len() < Local::MAX_ASSIGNED_FIELDS
            && !fields.contains(&name)
        {
            fields.push(name);
        }
    }
}
