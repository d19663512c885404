-- The body of table.sort: quicksort, which turns to heapsort where partitions keep coming out
-- uneven. Each function gives false if it finds that `less` is not an order.

local function ascending(a, b) return a < b end

-- Puts a value into the heap of `count` elements after `base`, whose node `hole` is free.
local function sift(list, less, base, count, hole, value)
  while 2 * hole <= count do
    local child = 2 * hole
    local larger = list[base + child]
    if child < count then
      local sibling = list[base + child + 1]
      if less(larger, sibling) then child, larger = child + 1, sibling end
    end
    if not less(value, larger) then break end
    list[base + hole], list[base + child] = larger, value
    hole = child
  end
end

local function heapsort(list, less, base, count)
  for node = count // 2, 1, -1 do sift(list, less, base, count, node, list[base + node]) end
  for last = count, 2, -1 do
    local value = list[base + last]
    list[base + last], list[base + 1] = list[base + 1], value
    sift(list, less, base, last - 1, 1, value)
  end
end

local function order(list, less, i, j)
  local a, b = list[i], list[j]
  if less(b, a) then
    list[i], list[j] = b, a
    return true
  end
end

-- `budget` shrinks by a quarter with each level of partitions.
local function quicksort(list, less, low, high, budget)
  while low < high do
    if budget == 0 then
      heapsort(list, less, low - 1, high - low + 1)
      break
    end
    order(list, less, low, high)
    if high - low == 1 then break end
    local middle = (low + high) // 2
    if not order(list, less, low, middle) then order(list, less, middle, high) end
    if high - low == 2 then break end
    -- The ends are on their own sides of the pivot, so they stop both scans.
    local pivot, left, right = list[middle], low + 1, high - 1
    while left <= right do
      local a, b = list[left], list[right]
      while less(a, pivot) do
        if left == high then return false end
        left = left + 1
        a = list[left]
      end
      while less(pivot, b) do
        if right == low then return false end
        right = right - 1
        b = list[right]
      end
      if left > right then break end
      list[left], list[right] = b, a
      left, right = left + 1, right - 1
    end
    budget = budget * 3 // 4
    if not quicksort(list, less, low, right, budget) then return false end
    low = left
  end
  return true
end

return function(list, count, less)
  less = less or ascending
  for index = 2, count do
    if less(list[index], list[index - 1]) then return quicksort(list, less, 1, count, count) end
  end
  return true
end
