//! Switching between the host's stack and the native one.
//!
//! Compiled functions use Cranelift's `tail` convention. They take the function in `rdi`, the
//! argument count in `rsi` and the first `arguments` in `rdx`, `rcx`, `r8` and `r9`, return a value in `rax` and `rcx`, and preserve what
//! System V does. A segment looks like this, from high addresses to low:
//!
//! ```text
//! switch, switch | return address, 0 | first frame | ... | return address, rbp | saved registers
//! ^ base           ^ a saved frame pointer of zero ends the segment              top ^
//! ```
//!
//! The host's side of a switch is a jump, not a call or a return. So the processor's record of return
//! addresses holds only those of compiled code, and still predicts them when that is resumed.

use std::arch::{asm, naked_asm};
use std::cell::Cell;
use std::mem::offset_of;
use std::panic::{AssertUnwindSafe, catch_unwind};

use porcini_graph::Panic;
use porcini_heap::{Gc, Tag, Value, Volatile};
use porcini_runtime::Function;
use porcini_runtime::internal::Vm;

use super::arguments::{REGISTER_ARGUMENTS, gather, scatter, spill};
use super::stack::STACK_ALIGNMENT;

/// What `call` puts above a segment's first return address.
pub const BASE_BYTES: usize = 16;
/// What `depart` puts below the last frame pointer.
pub const SAVED_BYTES: usize = 48;

/// Why the host's stack is running again, and what the two words of the message then are.
#[derive(Clone, Copy, PartialEq)]
#[repr(u32)]
pub enum Reason {
    /// The tag and the payload of the result.
    Return,
    /// The function, or null for a callee in the transfer area; and the number of arguments.
    Call,
    Poll,
    /// An error has been raised.
    Throw,
    /// The code, and the number of its exit.
    Exit,
    /// A boxed [`Panic`], or null for a trap.
    Panic,
}

/// The state that both stacks share. Compiled code embeds its address.
#[derive(Default)]
#[repr(C)]
pub struct Switch {
    host_top: Cell<usize>,
    /// The native stack pointer, while the host's stack is running.
    pub native_top: Cell<usize>,
    pub message: [Cell<u64>; 2],
    /// Those of a call's arguments, when it departs.
    pub payloads: [Cell<u64>; REGISTER_ARGUMENTS],
    pub vm: Cell<*const Vm>,
    /// Under stress, how many more instructions compiled code runs before it exits.
    pub countdown: Volatile<u32>,
}

macro_rules! save {
    () => {
        "push rbp; push rbx; push r12; push r13; push r14; push r15; push rax"
    };
}

macro_rules! restore {
    () => {
        "pop r15; pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp"
    };
}

/// Loads the address of the switch into `rax`.
macro_rules! find_switch {
    () => {
        "mov rax, rsp; or rax, {last}; mov rax, [rax - 7]"
    };
}

/// Runs `$body` on the native stack, with the switch in `rdi`, and gives the reason that `to_host` has.
macro_rules! on_native_stack {
    ($switch:expr, $($body:expr),*; $($operands:tt)*) => {{
        let reason: u32;
        asm!(
            "push rbp; push rbx; lea r11, [rip + 2f]; push r11",
            "mov [rdi + {host}], rsp; mov rsp, [rdi + {native}]",
            $($body,)*
            "2: pop rbx; pop rbp",
            host = const offset_of!(Self, host_top),
            native = const offset_of!(Self, native_top),
            $($operands)*
            in("rdi") $switch,
            lateout("ecx") reason,
            lateout("r12") _, lateout("r13") _, lateout("r14") _, lateout("r15") _,
            clobber_abi("sysv64"),
        );
        std::mem::transmute::<u32, Reason>(reason)
    }};
}

/// Keeps the payloads of a call, and turns its other two words into the arguments of a method.
macro_rules! as_method {
    () => {
        concat!(
            find_switch!(),
            "
         mov [rax + {payloads}], rdx; mov [rax + {payloads} + 8], rcx
         mov [rax + {payloads} + 16], r8; mov [rax + {payloads} + 24], r9
         mov rdx, rsi; mov rsi, rdi; mov rdi, rax"
        )
    };
}

/// Runs `$body` with every register that System V lets it change kept, for `preserve_all` callers.
macro_rules! preserving_all {
    ($($body:literal),* $(; $($operands:tt)*)?) => {
        naked_asm!(
            "push rbp; mov rbp, rsp",
            "push rax; push rcx; push rdx; push rsi; push rdi; push r8; push r9; push r10; push r11",
            "sub rsp, 264",
            ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15", "movaps [rsp + 16 * \\n], xmm\\n", ".endr",
            $($body,)*
            ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15", "movaps xmm\\n, [rsp + 16 * \\n]", ".endr",
            "add rsp, 264",
            "pop r11; pop r10; pop r9; pop r8; pop rdi; pop rsi; pop rdx; pop rcx; pop rax",
            "pop rbp; ret",
            $($($operands)*)?
        )
    };
}

impl Switch {
    /// Starts a segment at the top of the native stack.
    ///
    /// # Safety
    /// The entry must be compiled code that these arguments suit, and the stack must have room.
    #[inline(always)]
    pub unsafe fn call(
        &self,
        entry: usize,
        function: Gc<'static, Function<'static>>,
        count: usize,
        transfer: *const Value<'static>,
    ) -> Reason {
        // SAFETY: the caller's contract.
        unsafe {
            let (count, payloads) = gather(transfer, count);
            let [first, second, third, fourth] = payloads;
            on_native_stack!(
                self,
                "push rdi; push rdi; xor ebp, ebp; mov rdi, rax",
                "call r10",
                "pop rdi; pop rdi",
                "mov rsi, rax; mov rdx, rcx; mov ecx, {reason}",
                "jmp {to_host}";
                reason = const Reason::Return as u32,
                to_host = sym Self::to_host,
                in("r10") entry, in("rax") function.raw().address(), in("rsi") count,
                in("rdx") first, in("rcx") second, in("r8") third, in("r9") fourth,
            )
        }
    }

    /// Makes the call in which the top segment departed return this value.
    ///
    /// # Safety
    /// There must be such a segment.
    #[inline(always)]
    pub unsafe fn resume(&self, [tag, payload]: [u64; 2]) -> Reason {
        // SAFETY: the caller's contract.
        unsafe { on_native_stack!(self, restore!(), "ret"; in("rax") tag, in("rcx") payload,) }
    }

    /// The same for another segment than the one that departed last, where a return would be
    /// mispredicted.
    ///
    /// # Safety
    /// There must be one, and it must have departed in a guest call.
    #[inline(always)]
    pub unsafe fn resume_other(&self, [tag, payload]: [u64; 2]) -> Reason {
        // SAFETY: the caller's contract. A guest call does not preserve `r11`.
        unsafe {
            on_native_stack!(self, restore!(), "pop r11; jmp r11"; in("rax") tag, in("rcx") payload,)
        }
    }

    /// Leaves the running segment as it is, and ends the last `call` or `resume`.
    #[unsafe(naked)]
    unsafe extern "sysv64" fn depart(&self, first: u64, second: u64, reason: Reason) {
        naked_asm!(save!(), "jmp {to_host}", to_host = sym Self::to_host)
    }

    #[unsafe(naked)]
    unsafe extern "sysv64" fn to_host(&self, first: u64, second: u64, reason: Reason) {
        naked_asm!(
            "mov [rdi + {message}], rsi; mov [rdi + {message} + 8], rdx",
            "mov [rdi + {native}], rsp; mov rsp, [rdi + {host}]",
                        "pop rax; jmp rax",
            host = const offset_of!(Self, host_top),
            native = const offset_of!(Self, native_top),
            message = const offset_of!(Self, message),
        )
    }

    #[unsafe(naked)]
    unsafe extern "sysv64" fn depart_for<const REASON: u32>() {
        naked_asm!("mov ecx, {reason}; jmp {depart}", reason = const REASON, depart = sym Self::depart)
    }

    #[unsafe(naked)]
    unsafe extern "sysv64" fn depart_for_throw() {
        naked_asm!(
            as_method!(),
            "jmp {depart}",
            last = const STACK_ALIGNMENT - 1,
            payloads = const offset_of!(Self, payloads),
            depart = sym Self::depart_for::<{ Reason::Throw as u32 }>,
        )
    }

    #[unsafe(naked)]
    unsafe extern "sysv64" fn driver_entry() {
        naked_asm!(
            as_method!(),
            "jmp {depart}",
            last = const STACK_ALIGNMENT - 1,
            payloads = const offset_of!(Self, payloads),
            depart = sym Self::depart_for::<{ Reason::Call as u32 }>,
        )
    }

    /// The answer is left in the first word of the message.
    #[unsafe(naked)]
    unsafe extern "sysv64" fn poll() {
        preserving_all!(
            "mov ecx, {reason}; call {depart}", "mov rdi, [rbp - 40]; mov [rdi + {message}], rcx";
            reason = const Reason::Poll as u32, depart = sym Self::depart, message = const offset_of!(Self, message),
        )
    }

    /// Calls the shim in `rsi` with the buffer in `rdi`.
    #[unsafe(naked)]
    unsafe extern "sysv64" fn cold_call() {
        preserving_all!("call rsi")
    }

    #[unsafe(naked)]
    unsafe extern "sysv64" fn leaf_entry() {
        naked_asm!(
            find_switch!(),
            "push rax; call {run}; pop rcx; mov rcx, rdx; ret",
            last = const STACK_ALIGNMENT - 1,
            run = sym Self::run_leaf,
        )
    }

    /// Its parameters are the registers of a compiled call, and then what the stub has pushed.
    unsafe extern "sysv64" fn run_leaf(
        function: Gc<'static, Function<'static>>,
        count: u64,
        first: u64,
        second: u64,
        third: u64,
        fourth: u64,
        switch: &Self,
    ) -> Words {
        let payloads = [first, second, third, fourth];
        // SAFETY: the machine entered this segment, and those are the words of a call.
        let (vm, (few, length)) = unsafe { (&*switch.vm.get(), scatter(count, payloads)) };
        // A few stay on this stack, whose address is known sooner than that of the transfer area.
        let arguments = few.get(..length).unwrap_or_else(|| {
            // SAFETY: the caller has put the others there.
            unsafe {
                std::slice::from_raw_parts(
                    vm.transfer().add(1),
                    spill(vm.transfer(), count, payloads),
                )
            }
        });
        match catch_unwind(AssertUnwindSafe(|| vm.call_leaf(function, arguments))) {
            Ok(results) => results.map_or([Tag::THROWN.bits(), 0], |value| value.to_words()).into(),
            Err(panic) => {
                // SAFETY: nothing on this stack has a destructor, and the segment is never resumed.
                unsafe {
                    switch.depart(Box::into_raw(Box::<Panic>::new(panic)) as u64, 0, Reason::Panic)
                };
                std::process::abort()
            }
        }
    }
}

#[repr(C)]
struct Words(u64, u64);

impl From<[u64; 2]> for Words {
    fn from([tag, payload]: [u64; 2]) -> Self {
        Self(tag, payload)
    }
}

/// The addresses that compiled code calls.
#[derive(Clone, Copy)]
pub struct Stubs {
    /// The entry point of a function that only the driver can run.
    pub interpret: usize,
    /// The entry point of a leaf function.
    pub leaf: usize,
    /// Called as a function is, after an error has been raised. It gives that error.
    pub throw: usize,
    pub exit: usize,
    pub panic: usize,
    pub poll: usize,
    pub cold_call: usize,
}

impl Stubs {
    pub fn get() -> Self {
        let address = |stub: unsafe extern "sysv64" fn()| stub as usize;
        Self {
            interpret: address(Switch::driver_entry),
            leaf: address(Switch::leaf_entry),
            throw: address(Switch::depart_for_throw),
            exit: address(Switch::depart_for::<{ Reason::Exit as u32 }>),
            panic: address(Switch::depart_for::<{ Reason::Panic as u32 }>),
            poll: address(Switch::poll),
            cold_call: address(Switch::cold_call),
        }
    }
}
