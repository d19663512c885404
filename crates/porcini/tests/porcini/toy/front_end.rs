//! Turns S-expressions into trees. `'name` is a symbol, and an unknown head is a call.

use porcini::{
    Cx, Expr, Function, Gc, Label, Language, Signature, SourceTag, Symbol, Tree, Variable,
};

use super::operations::*;
use super::{OTHER_LANGUAGE, library};

pub enum Form<'a> {
    Word(&'a str),
    /// With its line.
    List(u32, Vec<Form<'a>>),
}

/// The forms of a well-formed program.
pub fn read(source: &str) -> Vec<Form<'_>> {
    let mut open = vec![(0, Vec::new())];
    for (line, text) in (1..).zip(source.lines()) {
        for piece in text.split_inclusive(['(', ')', ' ']) {
            let word = piece.trim_end_matches(['(', ')', ' ']);
            open.last_mut().unwrap().1.extend((!word.is_empty()).then_some(Form::Word(word)));
            if piece.ends_with('(') {
                open.push((line, Vec::new()));
            } else if piece.ends_with(')') {
                let (line, forms) = open.pop().unwrap();
                open.last_mut().unwrap().1.push(Form::List(line, forms));
            }
        }
    }
    assert_eq!(open.len(), 1, "a list is not closed");
    open.remove(0).1
}

/// A function that captures nothing.
pub fn compile<'gc>(
    cx: Cx<'gc>,
    language: &'static Language,
    parameters: &[Form],
    body: &[Form],
) -> Gc<'gc, Function<'gc>> {
    let tree = Tree::new(cx, language, "toy");
    let mut front_end = FrontEnd { cx, tree, variables: Vec::new(), exits: Vec::new() };
    let function = front_end.function(parameters, body);
    Function::new(cx, front_end.tree.finish(function, &[]).unwrap(), &[])
}

struct FrontEnd<'gc> {
    cx: Cx<'gc>,
    tree: Tree<'gc>,
    variables: Vec<(String, Variable)>,
    exits: Vec<Label>,
}

impl FrontEnd<'_> {
    fn declare(&mut self, name: &Form) -> Variable {
        let Form::Word(name) = name else { panic!("expected a name") };
        let variable = self.variables.push_mut((name.to_string(), self.tree.variable())).1;
        self.tree.name_variable(variable, Symbol::new(self.cx, name))
    }

    fn find(&self, name: &str) -> Option<Variable> {
        self.variables.iter().rfind(|(known, _)| known == name).map(|found| found.1)
    }

    fn all(&mut self, forms: &[Form]) -> Vec<Expr> {
        forms.iter().map(|form| self.expression(form)).collect()
    }

    /// A block, with a variable that only it sees.
    fn block_with(&mut self, name: &Form, forms: &[Form]) -> (Variable, Expr) {
        let both = (self.declare(name), self.block(forms));
        self.variables.pop();
        both
    }

    fn block(&mut self, forms: &[Form]) -> Expr {
        let outer = self.variables.len();
        let statements = self.all(forms);
        self.variables.truncate(outer);
        self.tree.block(&statements)
    }

    fn function(&mut self, parameters: &[Form], body: &[Form]) -> Expr {
        self.tree.begin_function();
        let outer = self.variables.len();
        let variadic = matches!(parameters, [.., Form::Word("...")]);
        let parameters: Vec<_> = parameters.iter().map(|name| self.declare(name)).collect();
        let result = self.block(body);
        let body = self.tree.return_values(&[result], None);
        self.variables.truncate(outer);
        self.tree.end_function(Signature { variadic, ..Signature::default() }, &parameters, body)
    }

    fn word(&mut self, word: &str) -> Expr {
        if let Some(variable) = self.find(word) {
            let value = self.tree.load(variable);
            self.tree.named(value, "variable", Symbol::new(self.cx, word))
        } else if let Some(name) = word.strip_prefix('\'') {
            self.tree.constant(Symbol::new(self.cx, name))
        } else if let Ok(integer) = word.parse::<i64>() {
            self.tree.constant(integer)
        } else if let Ok(float) = word.parse::<f64>() {
            self.tree.constant(float)
        } else {
            self.tree.constant(library::find(self.cx, word))
        }
    }

    fn expression(&mut self, form: &Form) -> Expr {
        use Form::{List, Word};
        let (line, forms) = match form {
            Word(word) => return self.word(word),
            List(line, forms) => (*line, &forms[..]),
        };
        match forms {
            [Word("do"), body @ ..] => self.block(body),
            [Word("mark"), form] => {
                let node = self.expression(form);
                self.tree.at(line).tag(node, &SourceTag::Custom("mark"))
            }
            [Word("fn"), List(_, parameters), body @ ..] => self.function(parameters, body),
            [Word("other-fn"), List(_, parameters), body @ ..] => {
                self.tree.constant(compile(self.cx, &OTHER_LANGUAGE, parameters, body))
            }
            [Word("let"), name, value] => {
                let (value, variable) = (self.expression(value), self.declare(name));
                self.tree.declare(variable, value)
            }
            [Word("set"), Word(name), value] => {
                let (value, variable) = (self.expression(value), self.find(name).unwrap());
                self.tree.store(variable, value)
            }
            [Word("for"), name, Word(end), body @ ..] => self.counted_loop(name, end, body),
            [Word("while"), condition, body @ ..] => {
                let exit = *self.exits.push_mut(self.tree.label());
                let (condition, body) = (self.expression(condition), self.block(body));
                self.exits.pop();
                self.tree.while_loop(condition, body, exit)
            }
            [Word("try"), body, name, handler @ ..] => {
                let (body, (error, handler)) =
                    (self.expression(body), self.block_with(name, handler));
                self.tree.try_catch(body, error, handler, None)
            }
            [Word("finally"), body, name, finalizer @ ..] => {
                let (body, (error, finalizer)) =
                    (self.expression(body), self.block_with(name, finalizer));
                self.tree.try_finally(body, error, finalizer)
            }
            [Word(head), operands @ ..] => {
                let operands = self.all(operands);
                self.tree.at(line);
                self.apply(head, &operands)
            }
            _ => panic!("line {line} is not a form"),
        }
    }

    /// Runs the body at least once.
    fn counted_loop(&mut self, name: &Form, end: &str, body: &[Form]) -> Expr {
        let (zero, end, top) = (self.word("0"), self.word(end), self.tree.label());
        let (counter, body) = self.block_with(name, body);
        let tree = &mut self.tree;
        let statements = [
            tree.declare(counter, zero),
            tree.place(top),
            body,
            tree.advance::<Step>(counter, &[end], top),
        ];
        tree.block(&statements)
    }

    fn apply(&mut self, head: &str, operands: &[Expr]) -> Expr {
        let tree = &mut self.tree;
        match (head, operands) {
            ("if", &[condition, then]) => tree.if_then(condition, then),
            ("if", &[condition, then, otherwise]) => tree.if_else(condition, then, otherwise),
            ("and", &[left, right]) => tree.and(left, right),
            ("or", &[left, right]) => tree.or(left, right),
            ("not", &[condition]) => tree.not(condition),
            ("break", []) => tree.goto(*self.exits.last().unwrap()),
            ("throw", &[value]) => tree.throw(value),
            ("return", _) => tree.return_values(operands, None),
            ("second", &[list]) => tree.nth(list, 1),
            ("spread", &[callee, ref arguments @ .., list]) => {
                tree.call_for_all(callee, arguments, Some(list))
            }
            ("tail", &[callee, ref arguments @ ..]) => {
                let call = tree.call_for_all(callee, arguments, None);
                tree.tail_call(call)
            }
            ("+", _) => tree.operation::<Add>(operands),
            ("<", _) => tree.operation::<Less>(operands),
            ("add-call", _) => tree.operation::<AddCall>(operands),
            ("get", _) => tree.operation::<Get>(operands),
            ("put", _) => tree.operation::<Put>(operands),
            ("abs", _) => tree.operation::<Abs>(operands),
            ("sign", _) => tree.operation::<Sign>(operands),
            ("one-type", _) => tree.operation::<OneType>(operands),
            ("one-value", _) => tree.operation::<OneValue>(operands),
            ("last", _) => tree.operation::<Last>(operands),
            ("crash", _) => tree.operation::<Crash>(operands),
            ("negate", _) => tree.operation::<Negate>(operands),
            _ => {
                let callee = self.word(head);
                self.tree.call(callee, operands, None)
            }
        }
    }
}
