-- A dumped function keeps its behaviour and its lines, and gets new upvalues.
local function copy(f, strip) return assert(load(string.dump(f, strip), "copy", "b")) end

print(copy(function(a, b, ...) return a - -b, select("#", ...) end)(1, 2, 3, 4)) --> 3	2
print(copy(load("return ..., 1 .. 2, [[a\r\n]] --[[ gone ]] == 'a\\n'"))("x")) --> x	12	true

local object = { size = 4 }
function object:double() return 2 * self.size end
print(copy(object.double)(object)) --> 8

-- The first upvalue that the function mentions gets the environment, and the others are nil.
local first, second = 1, 2
print(load(string.dump(function() local a = second; return a, first end), "", "b", "env")()) --> env	nil

-- Constants are no upvalues, so their values are kept.
local WIDTH <const> = 3 << 2
local HALF <const> = -WIDTH // 8 + 0.5
local NAME <const> = "a\0b"
local NOTHING <const> = not true
print(copy(function() return function() return WIDTH, HALF, NAME:len(), NOTHING end end)()()) --> 12	-1.5	3	false

local function fails(value) --[[ two
  lines ]] local text = [[

]] return value.field
end
print(pcall(copy(copy(fails)))) --> false	round_trip.lua:25: attempt to index a nil value (local 'value')
print(pcall(copy(fails, true))) --> false	?:-1: attempt to index a nil value
print(pcall(copy(copy(function() error("plain") end, true)))) --> false	plain
print(string.dump(fails):find("two"), string.dump(fails, true):find("round_trip")) --> nil	nil

print(pcall(string.dump, table.sort)) --> false	unable to dump given function

local name = os.tmpname()
assert(io.open(name, "wb")):write("#!/usr/bin/lua\n", string.dump(function() return "ran" end)):close()
print(dofile(name), os.remove(name)) --> ran	true
