"""LangGraph: recall before each turn, offer the memory's tools, and store the turn afterwards."""

from langchain_core.messages import SystemMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


def agent(mem, model):
    tools = mem.tools("core")

    def last_said(state):
        return next(message.text for message in reversed(state["messages"]) if message.type == "human")

    def reply(state):
        known = SystemMessage(mem.recall(last_said(state)).to_prompt())
        return {"messages": [model.bind_tools(tools).invoke([known, *state["messages"]])]}

    def store(state, config):
        thread = config["configurable"]["thread_id"]
        mem.observe(last_said(state), thread=thread)
        mem.observe(state["messages"][-1].text, speaker="assistant", thread=thread)

    graph = StateGraph(MessagesState).add_node(reply).add_node("tools", ToolNode(tools)).add_node(store)
    graph.add_edge(START, "reply").add_edge("tools", "reply")
    graph.add_conditional_edges("reply", tools_condition, {"tools": "tools", "__end__": "store"})
    return graph.compile(checkpointer=InMemorySaver())
