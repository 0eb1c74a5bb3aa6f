package mcplogs

import (
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A server may answer a call with a task, whose outcome comes later. In 2025-11-25 the result is the answer to
// tasks/result. In 2026-07-28 it is part of the task, in the answer to tasks/get or in a notification.

// taskKey leaves out the connection, since a task outlives it.
func taskKey(env envelope, id string) string { return "task/" + env.server + "/" + id }

// createdTask is the task that a call's result announces, if it does.
func createdTask(result gjson.Result) (task gjson.Result, ok bool) {
	if result.Get("resultType").Str == "task" {
		return result, true
	}
	task = result.Get("task")
	return task, task.Get("taskId").Exists()
}

// A taskQuestion is an open request about the task of a call.
type taskQuestion struct {
	method string
	call   *reader.Entry
}

// askAboutTask takes a request or a notification that names a task.
func (m *messages) askAboutTask(env envelope, conn *connection, v gjson.Result) {
	call := m.queue.Find(taskKey(env, v.Get("params.taskId").Str))
	switch id := mcpwire.ID(v.Get("id")); {
	case call == nil:
	case id == "":
		m.updateTask(env, call, v.Get("params"))
	default:
		conn.aboutTasks[id] = taskQuestion{method: v.Get("method").Str, call: call}
	}
}

func (m *messages) answerAboutTask(env envelope, question taskQuestion, v gjson.Result) {
	call := question.call
	switch {
	case question.method == "tasks/result" && call.Status != toolcall.StatusCancelled:
		m.finishTask(env, call, v)
	case question.method == "tasks/cancel" && v.Get("result").Exists() && call.Status == "":
		call.Status = toolcall.StatusCancelled
	default:
		m.updateTask(env, call, v.Get("result"))
	}
}

func (m *messages) updateTask(env envelope, call *reader.Entry, task gjson.Result) {
	switch status := task.Get("status").Str; {
	case status == "cancelled":
		call.Status = toolcall.StatusCancelled
	case status != "completed" && status != "failed":
	case task.Get("result").IsObject() || task.Get("error").IsObject():
		m.finishTask(env, call, task) // these have the keys of a response
	case status == "failed" && call.Status == "":
		call.Status = toolcall.StatusToolError
	}
}

func (m *messages) finishTask(env envelope, call *reader.Entry, response gjson.Result) {
	// A call that has left the queue keeps its unknown result.
	if m.queue.Find(taskKey(env, call.State.(*pending).task)) == call {
		m.finish(env, call, response)
	}
}
