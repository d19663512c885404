-- The C and math libraries: plain calls, variadics, structs, strings and errno.
local nfi = require "nfi"
local libm = nfi.eval 'load "libm.so.6" { cos(DOUBLE):DOUBLE; powf(float, float):float; frexp(double, [int]):double; }'
local libc = nfi.eval [[
  struct div_t { int quot, rem; };
  default {
    div(int, int):div_t;
    strchr(const char *, int):STRING;
    strtol(STRING, char **, int):long;
    getenv(STRING):STRING;
  }
]]
local abs = nfi.eval("(SINT32):SINT32"):bind(libc.abs)
print(libm.cos(0), abs(-3), libm.powf(2, 0.5)) --> 1.0	3	1.4142135381699

local sum = 0
for i = 1, 100 do sum = sum + abs(-i) + libm.cos(0.0) + libm.powf(i, 1) end
print(sum) --> 10200.0

local snprintf = nfi.eval("(char *, size_t, STRING, ...int, double, STRING, FLOAT, SINT8, UINT64):int"):bind(libc.snprintf)
local text = nfi.new("char", 64)
print(snprintf(text, #text, "%d %.2f %s %g %d %lu", 7, 2.5, "and", 0.25, -1, -1), nfi.string(text)) --> 39	7 2.50 and 0.25 -1 18446744073709551615

local division = libc.div(17, 5)
print(division.quot, division.rem, nfi.sizeof "div_t") --> 3	2	8

local exponent = { 0 }
print(libm.frexp(48, exponent), exponent[1]) --> 0.75	6
print(libc.strchr("key=value", ("="):byte()), libc.strchr("key", 1), libc.getenv "NO SUCH NAME") --> =value	nil	nil

-- What the runtime does in between leaves errno as C did.
nfi.errno(0)
print(libc.strtol("99999999999999999999", nil, 10) == math.maxinteger) --> true
io.open("/no/such/file")
collectgarbage()
print(nfi.errno()) --> 34

local found = nfi.eval("(POINTER, STRING):(int):int"):bind(libc.dlsym)(nil, "toupper")
print(string.char(found(("a"):byte())), nfi.eval("with libffi (int):int"):bind(found)(98)) --> A	66
