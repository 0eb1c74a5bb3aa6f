class BaseMiddleware:
    def __init__(self, event, context):
        pass

    async def on_turn(self, proceed, *args):
        return await proceed(*args)

    on_tool_execution = on_turn
