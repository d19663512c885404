-- A round trip through zlib, with binary data and a length that C updates.
local nfi = require "nfi"
local zlib = nfi.eval [[load "libz.so.1" {
  compressBound(unsigned long):unsigned long;
  compress(uint8_t *, unsigned long *, [uint8_t], unsigned long):int;
  uncompress(uint8_t *, unsigned long *, [uint8_t], unsigned long):int;
}]]

local function through(convert, input, room)
  local output, size = nfi.new("uint8_t", room), nfi.new("unsigned long", { room })
  assert(convert(output, size, input, #input) == 0)
  return nfi.string(output, size[1])
end

local original = ("porcini\0\255"):rep(1000)
local packed = through(zlib.compress, original, zlib.compressBound(#original))
print(#packed < 100, through(zlib.uncompress, packed, #original) == original) --> true	true
