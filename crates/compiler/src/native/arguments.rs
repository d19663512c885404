//! How the first arguments of a compiled call travel.
//!
//! Their payloads go in registers, and their tags in the spare bytes of the argument count, which is
//! then mostly a constant. A missing one is nil. The others go in the transfer area.

use porcini_heap::Value;

pub const REGISTER_ARGUMENTS: usize = 4;

/// The part of a count that holds tags.
pub const TAG_BITS: u64 = (1 << tag_shift(REGISTER_ARGUMENTS)) - (1 << tag_shift(0));

const _: () = assert!(
    porcini_heap::Values::MAX + porcini_runtime::internal::MAX_REGISTERS < 1 << tag_shift(0)
);

/// Where an argument's tag is in the count.
pub const fn tag_shift(index: usize) -> u64 {
    24 + 8 * index as u64
}

/// The count and the payloads of a call whose arguments are all in the transfer area.
///
/// # Safety
/// That many must be there.
#[inline(always)]
pub unsafe fn gather(
    transfer: *const Value<'static>,
    count: usize,
) -> (u64, [u64; REGISTER_ARGUMENTS]) {
    let mut tagged = count as u64;
    let payloads = std::array::from_fn(|index| {
        let is_present = index < count % (1 << tag_shift(0));
        // SAFETY: the caller's contract.
        let argument = is_present.then(|| unsafe { *transfer.add(1 + index) });
        let [tag, payload] = argument.unwrap_or_default().to_words();
        tagged |= tag << tag_shift(index);
        payload
    });
    (tagged, payloads)
}

/// The arguments from registers, and the plain count.
///
/// # Safety
/// The words must be those of a call.
#[inline(always)]
pub unsafe fn scatter(
    tagged: u64,
    payloads: [u64; REGISTER_ARGUMENTS],
) -> ([Value<'static>; REGISTER_ARGUMENTS], usize) {
    // SAFETY: the caller's contract.
    let value =
        |index| unsafe { Value::from_words([tagged >> tag_shift(index) & 0xff, payloads[index]]) };
    (std::array::from_fn(value), (tagged & !TAG_BITS) as usize)
}

/// Puts the arguments from registers in the transfer area, and gives the plain count.
///
/// # Safety
/// The words must be those of a call.
#[inline(always)]
pub unsafe fn spill(
    transfer: *mut Value<'static>,
    tagged: u64,
    payloads: [u64; REGISTER_ARGUMENTS],
) -> usize {
    // SAFETY: the caller's contract.
    unsafe {
        let (arguments, count) = scatter(tagged, payloads);
        transfer.add(1).cast::<[Value; REGISTER_ARGUMENTS]>().write(arguments);
        count
    }
}
