-- The utf8 module counts, finds and decodes characters, and refuses what is not UTF-8.
local text = utf8.char(97, 0xE9, 0x20AC, 0x1F600)
print(#text, utf8.len(text), utf8.codepoint(text, 1, -1)) --> 10	4	97	233	8364	128512
print(utf8.offset(text, 3), utf8.offset(text, -1), utf8.offset(text, 0, 5), utf8.offset(text, 5), utf8.offset(text, 6)) --> 4	7	4	11	nil
local found = {}
for position, code in utf8.codes(text) do found[#found + 1] = position .. "=" .. code end
print(table.concat(found, " "), select(2, text:gsub(utf8.charpattern, ""))) --> 1=97 2=233 4=8364 7=128512	4
print(utf8.len("a\xC0\x80")) --> nil	2
print(utf8.len("\u{D800}"), utf8.len("\u{D800}\u{7FFFFFFF}", 1, -1, true)) --> nil	2
print(pcall(utf8.codepoint, "\xE2\x82")) --> false	invalid UTF-8 code
print(pcall(utf8.offset, text, 1, 3)) --> false	initial position is a continuation byte
print(pcall(utf8.char, -1)) --> false	bad argument #1 to 'utf8.char' (value out of range)
print(pcall(utf8.len, text, 12)) --> false	bad argument #2 to 'utf8.len' (initial position out of bounds)
