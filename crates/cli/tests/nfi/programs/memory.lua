-- Typed access to buffers and structs.
local nfi = require "nfi"
nfi.eval [[
  struct point { float x, y; };
  struct node { bool used; point at; short tags[3]; struct node *next; char name[5]; (int):int step; };
]]
print(nfi.sizeof "node", nfi.offsetof("node", "tags"), nfi.offsetof("node", "next"), nfi.sizeof "long long[2][3]") --> 48	12	24	48

local first = nfi.new("node", { used = true, at = { 1.5, 2 }, tags = { 7, -8 }, name = "cep" })
local nodes = nfi.new("node", 3)
first.next, nodes[2] = nodes, first
nodes[2].at.y = 0.1
print(first.next[2].used, first.next[2].tags[2], nfi.string(nodes[2].name), nodes[2].at.y, first.at.y, nodes.next) --> true	-8	cep	0.10000000149012	2.0	nil
print(first.next == nodes, #nodes, #first.tags, nodes[4]) --> true	3	3	nil
for name, value in pairs(first.at) do io.write(name, value, " ") end print() --> x1.5 y2 

local step = nfi.eval("(int):int"):createClosure(function(n) return n + 1 end)
first.step = step
print(first.step(41)) --> 42

-- A part keeps the whole alive.
local tags = nfi.new("node", { tags = { 1, 2, 3 } }).tags
collectgarbage()
local _ = nfi.new("node", { tags = { 4, 5, 6 } })
print(table.unpack(tags)) --> 1	2	3

for _, name in ipairs { "SINT8", "UINT8", "int16_t", "unsigned short", "int", "unsigned", "long", "float", "double" } do
  local list, sum = nfi.new(name, 40), 0
  for i = 1, #list do list[i] = i - 2 end
  for i = 1, #list do sum = sum + list[i] end
  io.write(sum, " ")
end
print() --> 740 996 740 66276 740 4294968036 740 740 740 

local bytes = nfi.new("UINT8", "\1\0\0\0\2\0\0\0\3")
local words = nfi.cast(bytes, "int")
print(#words, words[2], nfi.offset(words, 1)[1], nfi.address(nfi.offset(words, 2)) - nfi.address(bytes)) --> 2	2	2	8
nfi.copy(words, "abc")
print(nfi.string(bytes), #nfi.string(bytes, 9)) --> abc	9

local libc, freed = nfi.eval "default { malloc(size_t):POINTER; free(POINTER):void; }", 0
local block = nfi.gc(libc.malloc(8), function(pointer) freed = freed + 1; libc.free(pointer) end)
nfi.release(block)
nfi.release(block)
block = nil
collectgarbage()
print(freed) --> 1
