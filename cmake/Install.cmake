install(TARGETS plimsoll)
