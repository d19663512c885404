-- table.sort stays within n log n comparisons against an order that picks values to defeat it.
local count, comparisons, decided, candidate = 4000, 0, 2, nil
local list, values = {}, { 2, 1 }
for index = 1, count do list[index] = index end
local function value(item) return values[item] or math.huge end
table.sort(list, function(a, b)
  comparisons = comparisons + 1
  if not values[a] and not values[b] then
    decided = decided + 1
    values[a == candidate and a or b] = decided
  end
  candidate = not values[a] and a or not values[b] and b or candidate
  return value(a) < value(b)
end)
local seen = {}
for index, item in ipairs(list) do
  assert(not seen[item] and (index == 1 or value(list[index - 1]) <= value(item)))
  seen[item] = true
end
print(#list, comparisons < 6 * count * math.log(count, 2)) --> 4000	true
