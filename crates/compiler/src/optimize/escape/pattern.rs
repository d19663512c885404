//! Joining paths that have virtual objects.
//!
//! The first edge into a block gives a pattern: which of its nodes lead to which objects, and what
//! else those hold. Every other edge must bring objects that are laid out and linked in the same way,
//! one for one, so that identity is kept. They need not be the same objects: that is how a loop can
//! carry a new one each time round. All else that they hold becomes arguments of the block.

use std::rc::Rc;

use porcini_graph::{Assembler, Node, Values};

use super::objects::{Contents, Object, Objects, is_stored_alike, name_in, tagged};

#[derive(Clone, Copy)]
enum Slot {
    /// The object at this position in the pattern, with a tag if it is in a value.
    Object(usize, Option<Node>),
    Carried,
    Fixed(Node),
}

pub struct Pattern {
    /// The roots, then the fields of each object in turn.
    slots: Vec<Slot>,
    objects: Vec<(Node, Rc<Contents>)>,
}

/// Why an edge does not fit a pattern, by the pattern's name for an object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Misfit {
    /// The object has to be allocated.
    Escapes(Node),
    /// Its field at this offset is not fixed.
    Varies(Node, i32),
}

impl Pattern {
    /// `varies` says whether the field of an object at an offset may differ on another edge.
    pub fn of(
        assembler: &mut Assembler,
        known: &Objects,
        roots: &[Node],
        varies: impl Fn(Node, i32) -> bool,
    ) -> Self {
        let objects = known.reached(assembler.graph(), roots);
        let fields = objects.iter().flat_map(|(name, contents)| {
            contents.fields.iter().map(|&(access, value)| (value, varies(*name, access.at.offset)))
        });
        let slots =
            roots.iter().map(|&root| (root, true)).chain(fields).map(|(node, is_carried)| {
                let named = name_in(assembler.graph(), node);
                match named.and_then(|(name, _)| objects.iter().position(|object| object.0 == name))
                {
                    Some(position) => Slot::Object(position, named.and_then(|(_, tag)| tag)),
                    None if is_carried => Slot::Carried,
                    None => Slot::Fixed(known.current(assembler, node)),
                }
            });
        Self { slots: slots.collect(), objects }
    }

    pub fn names(&self) -> impl Iterator<Item = Node> {
        self.objects.iter().map(|&(name, _)| name)
    }

    /// What the current path has to carry. It allocates the objects that the pattern has no place for.
    pub fn fit(
        &self,
        assembler: &mut Assembler,
        known: &mut Objects,
        roots: &[Node],
    ) -> Result<Values, Vec<Misfit>> {
        let mut images: Vec<Option<(Node, Rc<Contents>)>> = vec![None; self.objects.len()];
        let (mut carried, mut misfits, mut slots) = (Values::new(), Vec::new(), self.slots.iter());
        let mut nodes: Vec<(Node, Option<Misfit>)> =
            roots.iter().map(|&root| (root, None)).collect();
        for next in 0..=self.objects.len() {
            for ((node, if_changed), &slot) in nodes.drain(..).zip(&mut slots) {
                match slot {
                    Slot::Carried => carried.push(node),
                    Slot::Fixed(fixed) => {
                        let node = known.current(assembler, node);
                        misfits.extend(
                            if_changed
                                .filter(|_| assembler.resolve(node) != assembler.resolve(fixed)),
                        );
                    }
                    Slot::Object(position, tag) => {
                        if !self.pair(assembler, known, &mut images, (position, tag), node) {
                            misfits.push(Misfit::Escapes(self.objects[position].0));
                        }
                    }
                }
            }
            // An object comes after some slot that leads to it.
            match (self.objects.get(next), images.get(next)) {
                (Some(&(name, _)), Some(Some((_, image)))) => {
                    nodes.extend(image.fields.iter().map(|&(access, value)| {
                        (value, Some(Misfit::Varies(name, access.at.offset)))
                    }))
                }
                (Some((_, contents)), _) => {
                    slots.by_ref().take(contents.fields.len()).for_each(drop)
                }
                _ => {}
            }
        }
        known.materialize(assembler, &mut carried);
        for (name, image) in self.names().zip(images) {
            if image.is_some_and(|(image, _)| known.find(assembler.graph(), image).is_none()) {
                misfits.push(Misfit::Escapes(name));
            }
        }
        if misfits.is_empty() { Ok(carried) } else { Err(misfits) }
    }

    /// Makes the object in a node the image of one of the pattern's, if it can be.
    fn pair(
        &self,
        assembler: &Assembler,
        known: &Objects,
        images: &mut [Option<(Node, Rc<Contents>)>],
        (position, tag): (usize, Option<Node>),
        node: Node,
    ) -> bool {
        let graph = assembler.graph();
        let found =
            known.find(graph, node).filter(|&(name, _)| name_in(graph, node) == Some((name, tag)));
        let Some((name, contents)) = found else { return false };
        if let Some(paired) =
            images.iter().position(|image| image.as_ref().is_some_and(|image| image.0 == name))
        {
            return paired == position;
        }
        let model = &self.objects[position].1;
        let typed = |&(access, value): &(_, Node)| (access, graph[value].ty);
        let is_alike = images[position].is_none()
            && model.allocation == contents.allocation
            && model.fields.len() == contents.fields.len()
            && model
                .fields
                .iter()
                .zip(&contents.fields)
                .all(|(a, b)| is_stored_alike(typed(a), typed(b)));
        if is_alike {
            images[position] = Some((name, contents.clone()));
        }
        is_alike
    }

    /// Puts the pattern's objects in a table, given what has been carried, and gives the roots.
    pub fn fill(&self, assembler: &mut Assembler, known: &mut Objects, carried: &[Node]) -> Values {
        let mut carried = carried.iter().copied();
        let mut nodes: Values = (self.slots.iter())
            .map(|&slot| match slot {
                Slot::Object(position, tag) => tagged(assembler, self.objects[position].0, tag),
                Slot::Carried => carried.next().expect("an edge carries a node for each such slot"),
                Slot::Fixed(node) => node,
            })
            .collect();
        for (name, contents) in self.objects.iter().rev() {
            let mut contents = Contents::clone(contents);
            let values = nodes.drain(nodes.len() - contents.fields.len()..);
            contents.fields.iter_mut().zip(values).for_each(|(field, value)| field.1 = value);
            known.set(*name, Object::Virtual(Rc::new(contents)));
        }
        nodes
    }
}
