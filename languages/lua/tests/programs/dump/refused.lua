-- A chunk that is cut short, damaged or of another format gives a message and no function.
local chunk = string.dump(function() return "contents" end)

local truncated, damaged = 0, 0
for size = 1, #chunk - 1 do
  if select(2, load(chunk:sub(1, size))):find("truncated chunk") then truncated = truncated + 1 end
end
for at = 1, #chunk do
  local other = string.char(chunk:byte(at) ~ 0x10)
  if not load(chunk:sub(1, at - 1) .. other .. chunk:sub(at + 1), "", "b") then damaged = damaged + 1 end
end
print(truncated == #chunk - 1, damaged == #chunk) --> true	true

print(load((chunk:gsub("contents", "Contents")))) --> nil	binary string: bad binary format (corrupted chunk)
print(load(chunk:sub(1, 6) .. "\2" .. chunk:sub(8), "=new")) --> nil	new: bad binary format (format version 2 needs a later Porcini; this one reads up to version 1)
print(load("\27LuaT\0\x19\x93\r\n", "@a.luac")) --> nil	a.luac: bad binary format (it was compiled by another implementation of Lua; load its source instead)
print(load(chunk, "", "t")) --> nil	attempt to load a binary chunk (mode is 't')
