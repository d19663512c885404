-- Of the borders of a list that ends with nil, the length is the one that PUC Lua gives.
local function count(...) return #{ ... } end
local lengths = {}
for bits = 0, 63 do
  local function item(index) return bits >> index & 1 == 1 or nil end
  local literal = { item(0), item(1), item(2), item(3), item(4), item(5), nil }
  assert(#literal == count(item(0), item(1), item(2), item(3), item(4), item(5), nil))
  lengths[#lengths + 1] = #literal
end
print(table.concat(lengths)) --> 0102333301024444010255550102555566666666666666666666666666666666
print(table.unpack({ 1, nil, 3, nil, nil })) --> 1
print(#{ "a", nil, nil, [9] = "i", "d", [5] = "e", [7] = "g" }, #{ [3] = "x", 1, 2, nil, 4 }) --> 5	4
