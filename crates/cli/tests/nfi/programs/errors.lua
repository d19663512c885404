-- Each mistake gets a message that says what is wrong, and where.
local nfi = require "nfi"
local function fails(action, ...) print((select(2, pcall(action, ...)):gsub("^errors.lua:%d+: ", ""))) end

fails(nfi.eval, "(int, SINT33):void") --> unknown type 'SINT33' at column 7 of the signature
fails(nfi.eval, "(long char):int") --> unknown type 'long char' at column 2 of the signature
fails(nfi.eval, "(STRING ...int):int") --> expected ',' or ')', found '.' at column 9 of the signature
fails(nfi.eval, "(VOID):void") --> a parameter cannot be VOID at column 2 of the signature
fails(nfi.eval, "():ENV") --> a result cannot be ENV at column 4 of the signature
fails(nfi.eval, "([OBJECT]):void") --> an array parameter holds numbers, pointers or strings at column 3 of the signature
fails(nfi.eval, "(FP80):void") --> FP80 is not supported at column 2 of the signature
fails(nfi.eval, "default {\n  abs(int):int\n}") --> expected ';', found '}' at line 3, column 1 of the signature
fails(nfi.eval, "with llvm default") --> unknown back end 'llvm' (there are native and libffi) at column 6 of the signature
fails(nfi.eval, "load (RTLD_NOW | RTLD_SOON) libm.so.6") --> unknown flag 'RTLD_SOON' (there are RTLD_GLOBAL, RTLD_LOCAL, RTLD_LAZY, RTLD_NOW) at column 18 of the signature
fails(nfi.eval, "struct pair { int a; pair b; }") --> struct pair has not been defined at column 22 of the signature
fails(nfi.eval, "struct one { int a; } struct one { long a; }") --> struct one already has other members at column 30 of the signature
fails(nfi.eval, ("("):rep(100000)) --> the signature is nested too deeply at column 101 of the signature
fails(nfi.eval, "load libnothing.so") --> cannot load the library: libnothing.so: cannot open shared object file: No such file or directory
print((select(2, pcall(nfi.eval, "load (RTLD_LAZY|RTLD_GLOBAL) 'libm.so.6' { kos(double):double; }")):gsub("/.*/", ""))) --> cannot find the symbol 'kos': libm.so.6: undefined symbol: kos

local libc = nfi.eval "default { abs(int):int; strlen(STRING):size_t; fabs(ENV, double):double; div(one, int *):void; }"
fails(libc.abs) --> the native function takes 1 argument, but got 0
fails(libc.fabs, 1, 2) --> the native function takes 1 argument, but got 2
fails(libc.abs, 1 << 32) --> bad argument #1 to 'abs' (4294967296 is out of range for SINT32)
fails(libc.abs, 1.5) --> bad argument #1 to 'abs' (SINT32 expected, got 1.5, which is not a whole number)
fails(libc.abs, "1") --> bad argument #1 to 'abs' (SINT32 expected, got string)
fails(libc.fabs, (1 << 53) + 1) --> bad argument #1 to 'fabs' (9007199254740993 has no exact value as DOUBLE)
fails(libc.strlen, "a\0b") --> bad argument #1 to 'strlen' (the string has a NUL at byte 2)
fails(libc.div, { b = 1 }, nil) --> bad argument #1 to 'div' (one has no member 'b')
fails(libc.div, { a = 1 }, nfi.new "double") --> bad argument #2 to 'div' (SINT32* expected, got DOUBLE*)
print(pcall(function() local magnitude = libc.abs; magnitude(nil) end)) --> false	errors.lua:31: bad argument #1 to 'magnitude' (SINT32 expected, got nil)

local list = nfi.new("UINT8", 4)
fails(function() list[5] = 1 end) --> the index is past the end of 4 elements
fails(function() return list[0] end) --> the index is before the first element
fails(function() list[1] = 256 end) --> cannot store the value (256 is out of range for UINT8)
fails(function() return nfi.new("one").b end) --> one has no member 'b'
fails(function() return libc.strcpy[1] end) --> a POINTER has no elements; give it a type with nfi.cast
fails(function() nfi.new("STRING")[1] = "text" end) --> cannot store the value (memory cannot keep a string; store a buffer from nfi.new)
fails(nfi.new, "int", { 1, "two" }) --> bad argument #2 to 'nfi.new' (element 2 of 2: SINT32 expected, got string)
fails(nfi.new, "double", math.maxinteger) --> not enough memory
fails(nfi.cast, list, "short", 3) --> bad argument #3 to 'nfi.cast' (there is room for 2, not 3)
fails(nfi.cast, nfi.offset(list, 1), "short") --> bad argument #1 to 'nfi.cast' (the address is not aligned for SINT16)
fails(nfi.string, list, 5) --> bad argument #2 to 'nfi.string' (there is room for 4, not 5)
fails(nfi.copy, list, "too long") --> bad argument #1 to 'nfi.copy' (there is room for 4 bytes, not 8)
