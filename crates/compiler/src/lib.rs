//! .
/// .
pub fn new() -> Option<Box<dyn porcini_runtime::internal::Compiler>> {
    None
}
