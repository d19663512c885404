local nfi = require "nfi"
local c = nfi.eval [[load "./libtest.so" {
  keep(ENV, OBJECT, (ENV, OBJECT):OBJECT):void;
  is_kept(ENV, OBJECT):bool;
  visit(ENV):OBJECT;
  visitor_object(ENV):OBJECT;
  drop(ENV):NULLABLE;
  stale():OBJECT;
  twice(ENV, ():int, int *):void;
  errno_across(():void):int;
  measure(():():STRING, ENV):size_t;
  on_thread((POINTER):POINTER, long *):void;
}]]

-- All that is given to C is also here, until it is collected.
local alive = setmetatable({}, { __mode = "k" })
local function tracked(value) alive[value] = true; return value end
local function survivors()
  for _ = 1, 3 do collectgarbage() end
  local count = 0
  for _ in pairs(alive) do count = count + 1 end
  return count
end

c.keep(tracked { name = "cep" }, tracked(function(object) return tracked { object.name, c.is_kept(object), c.is_kept {} } end))
print(survivors(), table.unpack(c.visit())) --> 2	cep	true	false
for _ = 1, 10 do c.visit() end
local held = c.visitor_object()
print(survivors(), c.drop(), survivors()) --> 2	nil	1
held = nil
print(survivors()) --> 0
print(pcall(c.stale)) --> false	C gave an OBJECT that is no handle, or has been released

print(c.measure(tracked(function() return tracked(function() return "porcini" end) end)), survivors()) --> 7	0
local closure = nfi.eval("():int"):createClosure(tracked(function() return 5 end))
local seen = nfi.new("int", 4)
c.twice(closure, seen)
print(survivors(), table.unpack(seen)) --> 1	5	0	5	0
nfi.release(closure)
print(survivors()) --> 0

print(pcall(c.twice, tracked(function() error("stop", 0) end), seen)) --> false	stop
print(survivors(), table.unpack(seen)) --> 0	0	1	0	1

print(c.errno_across(function() io.open("/no/such/file") end), c.errno_across(function() nfi.errno(nfi.errno() + 1) end)) --> 33	34

local result = nfi.new("long", { -1 })
print(pcall(c.on_thread, function() print "never" end, result)) --> false	C used a callback or ENV on another thread, or outside a call from this context
print(result[1], c.errno_across(function() end)) --> 0	33
