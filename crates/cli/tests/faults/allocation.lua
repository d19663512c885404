-- Fails each large allocation of a job in turn. The job must give its result or the usual error.
local system = require "system"
local LARGE, COUNT = 1 << 20, 300000
local text = ("word "):rep(COUNT)
local list = {}
for index = 1, COUNT do list[index] = index end
local half = text:sub(1, 200000)
local words = {}
for index = 1, 20 do words[index] = half end

local function fill(t, key)
  for index = 1, COUNT do t[key(index)] = index end
  return t[key(COUNT)]
end

local jobs = {
  rep = function() return #text:rep(2, ",") end,
  concatenation = function() return #(text .. text .. 1) end,
  appends = function() local all = ""; for _ = 1, 12 do all = all .. half end; return #all end,
  slices = function() return #text:sub(2) + #text:upper() + #text:lower() + #text:reverse() end,
  format = function() return #("%s %q"):format(text, text) end,
  gsub = function() return #text:gsub("word", "%0s") + #text:gsub("w", {w = "vv"}) end,
  gsub_function = function() return #text:gsub("word", string.upper) end,
  captures = function() return #text:match("d (.*)") end,
  pack = function() return #string.unpack("s4", string.pack("s4c2000000", text, "")) end,
  table_concat = function() return #table.concat(words, " ") end,
  move = function() return #table.move(list, 1, #list, 1, {}) end,
  array = function() return fill({}, function(index) return index end) end,
    hash_part = function() return fill({}, function(index) return -index end) end,
  mixed_array = function() local t = table.move(list, 1, COUNT, 1, {}); t[5] = "five"; return #t end,
  read = function()
    local file <close> = assert(io.tmpfile())
    file:write(text):seek("set")
    return #file:read("a") + file:seek("set") + #file:read("l") + file:seek("set") + #file:read(#text)
  end,
}

local total = 0
for name, job in pairs(jobs) do
  local expected, refusals = job(), 0
  repeat
    local before = system.count_refusals()
    system.fail_allocation(refusals + 1, LARGE)
    local succeeded, result = pcall(job)
    system.fail_allocation(0, 0)
    if not (succeeded and result == expected or tostring(result):find("not enough memory")) then
      error(("%s gave %s"):format(name, result))
    end
    refusals = refusals + system.count_refusals() - before
  until system.count_refusals() == before
  total = total + refusals
end
assert(total > 20, "few allocations were large")
