fempinn_module(host fempinn_api)
