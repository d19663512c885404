//! The back end: Cranelift selects instructions and allocates registers, and does nothing else.
//!
//! Its optimizer is off, since it recomputes values in every exit. Cold calls use `preserve_all`, so
//! that they spill nothing on hot paths. References are not declared to it: each safepoint stores
//! and reloads them itself.

mod layout;
mod native_calls;
mod safepoints;
mod scalars;
mod spills;
mod translate;

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::FunctionBuilderContext;
use porcini_graph::Graph;

use crate::Failure;
use crate::frames::{CallSite, Exit};
use crate::native::Mapping;

/// The addresses that one unit's code embeds, besides its graph's constants.
pub struct Target {
    /// Its code object.
    pub code: usize,
    pub switch: usize,
    pub transfer: usize,
    /// The word that the stack pointer must be above, if the code is entered by calls.
    pub floor: Option<usize>,
}

/// Executable code, and what the runtime needs to know about its frames.
pub struct MachineCode {
    memory: Mapping,
    /// Each with the offset of its return address.
    pub sites: Vec<(usize, CallSite)>,
    pub exits: Vec<Exit>,
    /// Where a frame keeps what its call sites store.
    pub area_below_frame_pointer: usize,
}

impl MachineCode {
    pub fn entry(&self) -> usize {
        self.memory.range().start
    }

    pub fn bytes(&self) -> usize {
        self.memory.range().len()
    }

    /// Roughly the memory that it holds: whole pages, and its tables.
    pub fn footprint(&self) -> usize {
        self.bytes().next_multiple_of(4096) + 256 * (self.sites.len() + self.exits.len())
    }

    /// Each return address, with the number of its site.
    pub fn return_addresses(&self) -> impl Iterator<Item = (usize, usize)> {
        self.sites.iter().enumerate().map(|(number, (offset, _))| (self.entry() + offset, number))
    }
}

pub struct Backend {
    isa: OwnedTargetIsa,
    context: Context,
    builder: FunctionBuilderContext,
}

fn failure(error: impl std::fmt::Debug) -> Failure {
    Failure::Backend(format!("{error:?}"))
}

impl Backend {
    pub fn new(verifies: bool) -> Result<Self, Failure> {
        let mut flags = settings::builder();
        let verifier = if verifies { "true" } else { "false" };
        for (name, value) in [
            ("opt_level", "none"),
            ("enable_verifier", verifier),
            ("preserve_frame_pointers", "true"),
            ("unwind_info", "false"),
        ] {
            flags.set(name, value).map_err(failure)?;
        }
        let isa = cranelift_native::builder()
            .map_err(failure)?
            .finish(settings::Flags::new(flags))
            .map_err(failure)?;
        Ok(Self { isa, context: Context::new(), builder: FunctionBuilderContext::new() })
    }

    pub fn compile(&mut self, graph: &Graph, target: &Target) -> Result<MachineCode, Failure> {
        self.context.clear();
        let tables = translate::translate(
            graph,
            target,
            &mut self.context.func,
            &mut self.builder,
            self.isa.frontend_config(),
        );
        let compiled = self
            .context
            .compile(&*self.isa, &mut ControlPlane::default())
            .map_err(|error| failure(error.inner))?;
        let buffer = &compiled.buffer;
        if !buffer.relocs().is_empty() {
            return Err(Failure::Backend(
                "the processor lacks an instruction that the code needs".into(),
            ));
        }
        let layout = buffer.frame_layout().ok_or_else(|| failure("no frame layout"))?;
        if layout.frame_to_fp_offset as usize > crate::native::MAX_FRAME_BYTES {
            return Err(Failure::TooLarge);
        }
        // Each safepoint's call carries its number as a source location.
        let locations = buffer.get_srclocs_sorted();
        let mut sites: Vec<_> = tables.sites.into_iter().map(Some).collect();
        let located = buffer.call_sites().filter_map(|call| {
            let range =
                locations.get(locations.partition_point(|range| range.end < call.ret_addr))?;
            let site =
                sites.get_mut(range.loc.bits() as usize).filter(|_| range.start < call.ret_addr)?;
            Some((call.ret_addr as usize, site.take()?))
        });
        Ok(MachineCode {
            sites: located.collect(),
            exits: tables.exits,
            area_below_frame_pointer: (layout.frame_to_fp_offset
                - layout.stackslots[tables.area].offset)
                as usize,
            memory: Mapping::code(buffer.data())?,
        })
    }
}
