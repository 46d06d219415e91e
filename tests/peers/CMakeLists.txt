fempinn_pytest(peers)
