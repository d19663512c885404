-- A sequence filled backwards or in strides ends up like one filled in order.
local function check(t)
  local visits = 0
  for k, v in pairs(t) do visits = visits + (k == v and 1 or 1000) end
  return #t, visits, table.concat(t, ",", #t - 2), select("#", table.unpack(t))
end
local function fill(t, from, to, step)
  for i = from, to, step do t[i] = i end
  return t
end
print(check(fill({}, 1, 500, 1))) --> 500	500	498,499,500	500
print(check(fill({}, 500, 1, -1))) --> 500	500	498,499,500	500
print(check(fill(fill({}, 2, 500, 2), 499, 1, -2))) --> 500	500	498,499,500	500
print(check(fill(fill({}, 251, 500, 1), 1, 250, 1))) --> 500	500	498,499,500	500
