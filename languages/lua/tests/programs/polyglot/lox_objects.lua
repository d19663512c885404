local polyglot = require "polyglot"

polyglot.eval("lox", [[
class Point {
  init(x, y) { this.x = x; this.y = y; }
  plus(other) { return Point(this.x + other.x, this.y + other.y); }
  length2() { return this.x * this.x + this.y * this.y; }
}
fun adder(step) { fun add(x) { return x + step; } return add; }
polyglot.export("Point", Point);
polyglot.export("adder", adder);
]])
local Point, adder = polyglot.import "Point", polyglot.import "adder"
print(polyglot.import "missing") --> nil

local sum, add = Point(0, 0), adder(0.5)
for i = 1, 200 do
  sum = sum:plus(i % 2 == 0 and Point(1, 2) or {x = 1, y = add(i) - i})
end
print(sum.x, sum.y, sum["x"], sum.z) --> 200.0	250.0	200.0	nil
print(polyglot.new(Point, 3, 4):length2()) --> 25.0

-- A method that is read stays bound.
local bound = Point(1, 2).length2
print(bound(), sum, Point, bound) --> 5.0	Point instance	Point	<fn length2>

sum.x, sum["name"] = 1, "sum"
for key, value in pairs(sum) do io.write(key, "=", tostring(value), " ") end
print(sum == sum, sum == Point(1, 1), bound == bound) --> x=1 y=250.0 name=sum true	false	true

local function fails(action) print((select(2, pcall(action)):gsub("^.-:%d+: ", ""))) end
fails(function() return #sum end) --> a value of type 'Point instance' does not support 'array_length'
fails(function() sum[1] = 2 end) --> a value of type 'Point instance' does not support 'write_element'
fails(function() return Point.x end) --> a value of type 'Lox class' does not support 'read_member'
fails(function() return sum + 1 end) --> a value of type 'Point instance' does not support 'as_float'
fails(function() sum() end) --> attempt to call a Point instance value (upvalue 'sum')
fails(function() setmetatable(sum, {}) end) --> cannot change a protected metatable
fails(function() return sum:plus(1) end) --> Only instances have properties.
fails(function() polyglot.eval("cobol", "") end) --> bad argument #1 to 'eval' (no language 'cobol'; available: lua, lox)
