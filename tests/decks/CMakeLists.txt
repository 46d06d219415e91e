fempinn_test(decks fempinn_io)
