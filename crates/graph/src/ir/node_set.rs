//! Sets of nodes, for liveness.

use smallvec::SmallVec;

use super::Node;

/// A sorted set of nodes. Few are live at once, so most sets need no allocation.
#[derive(Default)]
pub struct NodeSet(SmallVec<[Node; 14]>);

impl NodeSet {
    /// Adds a node, unless it is there.
    #[inline]
    pub fn insert(&mut self, node: Node) {
        if let Err(position) = self.0.binary_search(&node) {
            self.0.insert(position, node);
        }
    }

    /// Removes a node, if it is there.
    #[inline]
    pub fn remove(&mut self, node: Node) {
        if let Ok(position) = self.0.binary_search(&node) {
            self.0.remove(position);
        }
    }

    /// Whether it has a node.
    pub fn has(&self, node: Node) -> bool {
        self.0.binary_search(&node).is_ok()
    }

    /// Removes every node.
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl Clone for NodeSet {
    fn clone(&self) -> Self {
        Self(SmallVec::from_slice(self))
    }
}

impl std::ops::Deref for NodeSet {
    type Target = [Node];

    fn deref(&self) -> &[Node] {
        &self.0
    }
}

impl Extend<Node> for NodeSet {
    #[inline]
    fn extend<T: IntoIterator<Item = Node>>(&mut self, nodes: T) {
        nodes.into_iter().for_each(|node| self.insert(node));
    }
}
