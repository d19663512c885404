-- Equality never converts: values of different types differ, and objects are equal by identity.
local function closure(n) return function() return n end end
local values = { false, true, 0, 1, 1.5, "", "0", "1", {}, {}, print, type, closure(1), closure(1),
  coroutine.create(print), ("long"):rep(20) }
local function same(a, b) return a == b end
local equal, unequal = 0, 0
for _ = 1, 3 do
  for i = 1, #values + 1 do
    for j = 1, #values + 1 do
      assert(same(values[i], values[j]) == (i == j))
      if values[i] ~= values[j] then unequal = unequal + 1 else equal = equal + 1 end
    end
  end
end
print(equal, unequal) --> 51	816
print(same(values[16], ("longlong"):rep(10)), same(1, 1.0), same(1, 5e-324))
--> true	true	false
