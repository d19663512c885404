-- Concatenation formats numbers by subtype and leaves its operands unchanged.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function join(a, b, c) return a .. b .. "|" .. c end
print(hot(join, "a", "b", "c")) --> ab|c
print(hot(join, "", "", "")) --> |
print(hot(join, 1, 2, -3)) --> 12|-3
print(hot(join, 1.0, -0.0, 1e100)) --> 1.0-0.0|1e+100
print(hot(join, math.mininteger, "", 2 ^ 53)) --> -9223372036854775808|9.007199254741e+15
print(type(hot(function(n) return n .. "" end, 1))) --> string
local text, snapshots = "", {}
for i = 1, 400 do
  text = text .. i % 10
  if i % 100 == 0 then snapshots[#snapshots + 1] = text .. "!" end
end
local left, right = text .. "L", text .. "R"
print(#text, #snapshots[1], snapshots[2]:sub(-4), left:sub(-2), right:sub(-2))
--> 400	101	890!	0L	0R
