use porcini::{Collection, Heap, Object, Str};

fn leaves_its_brand(heap: &Heap) {
    let mut kept = None;
    heap.enter(|cx| kept = Some(Str::new(cx, "text")));
}

fn crosses_heaps(first: &Heap, second: &Heap) {
    first.enter(|outer| second.enter(|inner| Object::new(inner, 0).watch(outer)));
}

fn collects_under_a_brand(heap: &mut Heap) {
    heap.enter(|_| heap.collect(Collection::Full));
}

fn main() {}
